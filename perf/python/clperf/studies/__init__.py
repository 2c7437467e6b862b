"""The computations behind `table`, `fit` and `grid`."""
