"""`platecam eval`: scores the shipped engine on labelled pictures and clips."""
