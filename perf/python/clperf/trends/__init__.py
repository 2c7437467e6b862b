"""What the history shows."""
