"""Runs built engines under QEMU, and measures the figures in docs/porting.md. Start from the repository's root."""
