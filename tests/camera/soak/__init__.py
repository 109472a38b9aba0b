"""The fault-and-soak command: `PYTHONPATH=tests python -m camera.soak`. docs/figures.md has its results."""
