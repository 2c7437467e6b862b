"""Records and enums."""
