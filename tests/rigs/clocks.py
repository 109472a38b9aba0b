"""A machine's clocks, which a test can let run, set and reboot."""

import time

from platecam.core import ageing

DAY = 86400


class Clocks:
    """Stands in for the `time` module in `modules`, and for the kernel."""

    def __init__(self, monkeypatch, *modules):
        self.passed = self.stepped = 0.0  # real time that has been skipped, and the error of the time of day
        self.synchronised, self._boots, self._booted_at = False, 0, 0.0
        for module in (ageing, *modules):
            monkeypatch.setattr(module, "time", self)
        monkeypatch.setattr(ageing, "_boot_id", lambda: f"boot {self._boots}")
        monkeypatch.setattr(ageing, "kernel_synchronised", lambda: self.synchronised)

    def time(self):
        return time.time() + self.passed + self.stepped

    def time_ns(self):
        return int(self.time() * 1e9)

    def monotonic(self):
        return time.monotonic() + self.passed

    def clock_gettime(self, which):
        return self.monotonic() - self._booted_at

    def reboot(self, off_s=0.0):
        self._boots, self.synchronised = self._boots + 1, False
        self.passed += off_s
        self._booted_at = self.monotonic()
