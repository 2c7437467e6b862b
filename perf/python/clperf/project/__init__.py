"""The user's build and revisions."""
