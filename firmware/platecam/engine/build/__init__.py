"""Turns the engine's Python source into native code ahead of time, for this machine or a board (docs/porting.md)."""
