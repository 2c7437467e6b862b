"""Two profiles go in, and causes come out. Nothing here runs or reads anything."""
