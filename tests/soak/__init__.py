"""The fault-and-soak command: `PYTHONPATH=tests python -m soak`. docs/figures.md has its results."""
