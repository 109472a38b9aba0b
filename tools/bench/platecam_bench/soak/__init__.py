"""The fault-and-soak command: `python -m platecam_bench.soak`. docs/figures.md has its results."""
