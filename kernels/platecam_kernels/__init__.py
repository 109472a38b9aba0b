"""Leaf arithmetic in Numba: integers only, no allocation, no input or output."""
