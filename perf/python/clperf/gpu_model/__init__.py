"""Estimates what kernels take on a card that is not there."""
