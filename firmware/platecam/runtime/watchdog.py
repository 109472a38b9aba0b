"""Tells systemd that the camera is up and still making progress. Does nothing outside a notify unit."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        period_us = os.environ.get("WATCHDOG_USEC", "")
        ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        # A third of the period, not half: the loop may be up to one wait late in coming round.
        self._every_s = int(period_us) / 3e6 if ours and period_us.isdecimal() else 0.0
        self._next = 0.0

    def send(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)

    def progress(self) -> None:
        """Call only from the frame loop, after a turn of it."""
        if self._every_s and (now := time.monotonic()) >= self._next:
            self._next = now + self._every_s
            self.send("WATCHDOG=1")
