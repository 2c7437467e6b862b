"""Makes and changes baselines."""
