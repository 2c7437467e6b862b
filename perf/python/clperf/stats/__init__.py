"""Pure statistics: no clock, process or file."""
