"""The engine's source for Numba. Only `door` is called from outside, and only `records` is read."""
