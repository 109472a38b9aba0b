"""Firmware for a licence-plate camera at a garage gate."""
