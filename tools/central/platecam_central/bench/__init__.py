"""The load benchmark: `python -m platecam_central.bench`."""
