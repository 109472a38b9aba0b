"""Visits: how they are built from events, stored, found, paired and corrected."""
