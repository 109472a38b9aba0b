"""Threads, the watchdog and the state folder."""
