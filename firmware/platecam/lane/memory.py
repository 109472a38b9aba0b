"""What the lane carries over a restart: the stays that may go on, and the look of the empty lane."""

import msgspec
import numpy as np

from platecam.core.frame import U8
from platecam.lane.stays import Stay

LATELY_S = 3600.0  # a vehicle that was here counts as seen this recently, however long the camera was off


class Memory(msgspec.Struct):
    time_s: float = 0.0  # on the steady clock, like the times in the stays
    here: list[Stay] = []
    remembered: list[Stay] = []
    ground: bytes = b""
    ground_rows: int = 0

    def picture(self) -> U8 | None:
        whole = self.ground_rows > 0 and self.ground and len(self.ground) % self.ground_rows == 0
        return np.frombuffer(self.ground, np.uint8).reshape(self.ground_rows, -1) if whole else None

    def stays(self, time_s: float) -> list[Stay]:
        for stay in self.here:
            stay.seen_at = max(stay.seen_at, time_s - LATELY_S)
        return [*self.remembered, *self.here]

    def shift(self, by_s: float) -> None:
        """To another steady clock."""
        self.time_s += by_s
        for stay in (*self.remembered, *self.here):
            stay.seen_at, stay.rest_at = stay.seen_at + by_s, stay.rest_at + by_s
            stay.pulsed_at = None if stay.pulsed_at is None else stay.pulsed_at + by_s
            stay.left_at = None if stay.left_at is None else stay.left_at + by_s
            if stay.way:
                stay.way.came_at += by_s

    def gist(self) -> list[tuple[object, ...]]:
        """Changes only when a restart would decide otherwise."""
        return [
            (stay.key, stay.pulsed_at, stay.rest, stay.left_at, len(stay.readings), stay.way and stay.way.heading)
            for stay in (*self.remembered, *self.here)
        ]
