"""Drafts a manifest for a kernel: asks the compiler, guesses the rest, and tries each guess."""
