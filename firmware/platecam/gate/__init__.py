"""The ways to open a gate, and the thread that works them."""
