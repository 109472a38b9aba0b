"""Rendered plates and clips. Needs only NumPy and OpenCV, so the demo runs without the training extra."""
