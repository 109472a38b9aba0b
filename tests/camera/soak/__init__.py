"""The fault-and-soak command: `PYTHONPATH=tests python -m camera.soak`. docs/reliability.md has its results."""
