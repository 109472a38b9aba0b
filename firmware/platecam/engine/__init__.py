"""The plate engine: a checked `wrapper` around `compiled` code, which `build` turns into a library."""
