"""The load benchmark: `python -m platecam_bench.central`."""
