"""What the lane knows of one vehicle, and all that the decision to open is given."""

from collections.abc import Sequence
from typing import NamedTuple

from platecam.core.results import Plate


class Facts(NamedTuple):
    plate: Plate  # the vote on its whole plate
    readings: Sequence[Plate]  # every text that it was read as in this stay, each at its best
    read_s: float  # since a reading last had the vote's text
    first_in_line: bool
    arriving: bool | None  # None while its way is not known
    came_at: float  # when it came, or last came again after backing off; capture time, like the next
    pulsed_at: float | None
    stood_s: float  # without moving
    here_s: float  # without driving up
    live: bool  # the picture is neither old nor frozen
    on_loop: bool | None  # None without a loop detector
