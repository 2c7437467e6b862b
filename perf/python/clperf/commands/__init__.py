"""One module for each command of the driver, imported only when that command runs."""
