"""Whose the covered cells are: a known vehicle's, a new one's that has no plate yet, or nobody's."""

import math

from platecam.core.frame import Frame
from platecam.lane.cells import Cells, Grid
from platecam.lane.ground import Ground
from platecam.lane.vehicles import BODY, FRONT, Change, Unread, Vehicle, around
from platecam.lane.way import Place

# Lengths are in plate widths, and areas in their squares.
VEHICLE_AREA, VEHICLE_EDGES, VEHICLE_WIDTH = 2.5, 0.5, 2.1  # lower: motorcycles count, and so do people
BONNET = 1.0  # parts above each other with less between them are one vehicle. Higher: so is a close follower
WIDEST_ZONE = 16  # plates are taken to be no smaller than this allows, however small they are searched for
FAR = 0.6  # or than this share of the last plate that drove up
LEAST_AREA = 0.4  # less than this is left of a vehicle that has gone
OCCUPIED = 0.2  # the share of a vehicle's front that must be covered for it to be in its place
ALIKE = 0.75  # the share of its cells that a standing thing keeps
DROVE = 1.5  # an unread thing that has moved this far was a vehicle, even if it never stopped
DROVE_S = 0.5  # and took at least so long over it
STOPPED_S = 2.5  # shorter: earlier no_read events, and more for cars that would have been read
OTHER_LIGHT = 0.5  # a logarithm. In light this different, a vehicle that seems gone may only be washed out
DAZZLED_S = 60.0  # for so long
STANDING_S = 0.5
_NOT_BELOW, _ANYWHERE = (999, 999, BODY[2]), (999, 999, 999)
BETTER_PICTURE = 1.2  # how much more of an unread vehicle a picture must show to be kept instead


class Bodies:
    def __init__(self, grid: Grid, zone: Cells, plate_size: float) -> None:
        self.unread: list[Unread] = []
        self._grid, self._zone, self._rim = grid, zone, zone & ~(grid.shrunk(zone, 2) & grid.shrunk(grid.inner))
        left, _, right, _ = grid.bounds(zone or grid.all)
        self.plate_cells = self._least_plate_cells = max(2.0, plate_size * grid.columns, (right - left) / WIDEST_ZONE)

    def claim(self, place: Place) -> tuple[Cells, bool]:
        """A plate was read here, so what lies around it is not unread. Its cells, and if they were seen to come."""
        front, body, came, cells = around(self._grid, place, FRONT), around(self._grid, place, BODY), False, 0
        for thing in [each for each in self.unread if each.cells & (front if each.travelled >= DROVE else body)]:
            came |= thing.travelled >= DROVE / 2
            if self._lies_around(thing.cells, place):
                self.unread.remove(thing)
                cells |= thing.cells & around(self._grid, place, _NOT_BELOW)
            else:  # another vehicle, which this one touches in the picture
                thing.cells &= ~body
        return cells, came

    def cells_of_vehicles(self, vehicles: list[Vehicle]) -> Cells:
        """Of these, and of the unread things that have driven like one."""
        cells = 0
        for vehicle in vehicles:
            cells |= vehicle.cells
        for thing in self.unread:
            cells |= thing.cells if thing.travelled >= DROVE else 0
        return cells

    def held(self, vehicles: list[Vehicle], time_s: float) -> Cells:
        """Where vehicles stand, however like the ground they may look just now."""
        cells = 0
        for vehicle in vehicles:
            if vehicle.in_place and not vehicle.in_ground:
                cells |= around(self._grid, vehicle.way.place, FRONT)
        for thing in self.unread:
            if thing.travelled >= DROVE and time_s - thing.rest_at >= STANDING_S:
                cells |= thing.rest
        return cells

    def share_out(self, ground: Ground, vehicles: list[Vehicle], frame: Frame) -> list[Change]:
        """Gives each vehicle its cells, and reports the unread ones."""
        least = LEAST_AREA * self.plate_cells**2
        covered, wholes = ground.covered, self._grid.blobs(self._bridged(ground.solid) & self._zone)
        blobs = [blob for blob in wholes if (blob & covered).bit_count() >= least]
        owners: dict[Cells, list[Vehicle | Unread]] = {blob: [] for blob in blobs}
        before = {thing: thing.cells for thing in self.unread}
        everyone: list[Vehicle | Unread] = [*vehicles, *self.unread]
        for owner in everyone:
            seed = self._seed(owner, ground, frame.steady_s) if isinstance(owner, Vehicle) else owner.cells
            blob = max(blobs, key=lambda blob: (blob & seed).bit_count(), default=0)
            if blob & seed:
                owners[blob].append(owner)
            else:
                owner.cells = 0
        for blob, sharing in owners.items():
            rest = self._divide(blob & covered, sharing, frame.steady_s)
            if self._is_vehicle(rest, ground) and not any(self._is_part(rest, vehicle) for vehicle in vehicles):
                self.unread.append(Unread(rest, frame.steady_s, self._middle(rest), rest, frame.steady_s))
        for vehicle in vehicles:
            if vehicle.track and vehicle.way.heading > 0 and not vehicle.in_ground:
                self.plate_cells = max(self._least_plate_cells, FAR * vehicle.way.place.size * self._grid.columns)
            vehicle.most_cells = max(vehicle.most_cells, count := vehicle.cells.bit_count())
            if count >= least:
                vehicle.occupied_at = frame.steady_s
        changes = [self._follow(thing, before[thing], least, frame) for thing in before]
        return [change for change in changes if change]

    def _bridged(self, cells: Cells) -> Cells:
        """A bonnet as grey as the ground parts the windscreen from the lamps."""
        for _ in range(round(BONNET * self.plate_cells) if cells else 0):
            cells |= cells << self._grid.columns
        return cells

    def _seed(self, vehicle: Vehicle, ground: Ground, time_s: float) -> Cells:
        """Where to look for its cells: at its plate, at the edge by which that left, or where they were."""
        solid = ground.solid
        if vehicle.gone_out:
            door = around(self._grid, vehicle.way.place, (BODY[0], BODY[2], BODY[2])) & self._rim
            if vehicle.at_the_door or door & solid or not vehicle.cells & solid:
                vehicle.at_the_door = True
                return door
            vehicle.gone_out, vehicle.in_place, vehicle.stay.passed = False, True, False  # it has only braked
        if vehicle.in_place:
            front = around(self._grid, vehicle.way.place, FRONT)
            occupied = (front & solid).bit_count() >= OCCUPIED * front.bit_count()
            dazzled = abs(ground.light - vehicle.light) > OTHER_LIGHT and time_s - vehicle.seen_at < DAZZLED_S
            vehicle.in_place = occupied or dazzled or vehicle.in_ground or vehicle.track is not None
            if vehicle.in_place:
                vehicle.occupied_at = time_s
                return front
        return vehicle.cells

    def _divide(self, blob: Cells, sharing: list[Vehicle | Unread], time_s: float) -> Cells:
        """Plates hold their fronts, others keep their cells, then plates take their bodies. Returns the rest."""
        placed = [each for each in sharing if isinstance(each, Vehicle) and each.in_place]
        others = [each for each in sharing if each not in placed]
        for vehicle in placed:
            vehicle.cells = blob & around(self._grid, vehicle.way.place, FRONT)
            blob ^= vehicle.cells
        for other in others:
            apart = isinstance(other, Vehicle) or other.travelled >= DROVE or time_s - other.rest_at >= STANDING_S
            other.cells = blob & other.cells if apart else 0
            blob ^= other.cells
        for vehicle in placed:  # nothing far below a plate is its own vehicle
            exact = vehicle.track or vehicle.stay.rest  # else it may have rolled on unseen
            reach = BODY if len(sharing) > 1 else _NOT_BELOW if exact else _ANYWHERE
            own = blob & around(self._grid, vehicle.way.place, reach)
            vehicle.cells, blob = vehicle.cells | own, blob ^ own
        if others:
            others[-1].cells |= blob
        return 0 if others else blob

    def _is_vehicle(self, blob: Cells, ground: Ground) -> bool:
        unit = self.plate_cells
        if blob.bit_count() < VEHICLE_AREA * unit**2 or (blob & ground.detail).bit_count() < VEHICLE_EDGES * unit**2:
            return False
        return self._is_wide(blob)

    def _is_part(self, cells: Cells, vehicle: Vehicle) -> bool:
        return vehicle.in_place and self._lies_around(cells, vehicle.way.place)

    def _lies_around(self, cells: Cells, place: Place) -> bool:
        return 2 * (cells & around(self._grid, place, BODY)).bit_count() >= cells.bit_count()

    def _is_wide(self, cells: Cells) -> bool:
        left, _, right, _ = self._grid.bounds(cells)
        return right - left >= VEHICLE_WIDTH * self.plate_cells

    def _middle(self, cells: Cells) -> tuple[float, float]:
        left, top, right, bottom = self._grid.bounds(cells)
        return (left + right) / 2, (top + bottom) / 2

    def _follow(self, thing: Unread, before: Cells, least: float, frame: Frame) -> Change | None:
        """Gives its no_read once it has stopped, or has driven out of the zone."""
        count, lived_s = thing.cells.bit_count(), frame.steady_s - thing.born_at
        if count < least:
            self.unread.remove(thing)
            at_the_rim = before & self._grid.grown(self._rim, round(self.plate_cells))
            drove_through = thing.travelled >= DROVE and lived_s > DROVE_S and at_the_rim
            return Change("no_read", None, thing.picture) if drove_through and not thing.reported else None
        if (thing.cells & thing.rest).bit_count() < ALIKE * (thing.cells | thing.rest).bit_count():
            thing.proven |= thing.wide and thing.travelled >= DROVE and frame.steady_s - thing.rest_at >= STANDING_S
            thing.rest, thing.rest_at, thing.wide = (
                thing.cells,
                frame.steady_s,
                thing.proven or self._is_wide(thing.cells),
            )
            thing.travelled = max(
                thing.travelled, math.dist(thing.origin, self._middle(thing.cells)) / self.plate_cells
            )
        if thing.reported:
            return None
        if frame.steady_s - thing.rest_at >= STOPPED_S and thing.wide:
            thing.reported, thing.picture = True, None
            return Change("no_read", None, frame)
        if count > BETTER_PICTURE * thing.picture_cells:
            thing.picture, thing.picture_cells = frame.kept(), count
        return None


class Sign:
    """Something other than covered cells that shows a vehicle, and is owed one no_read if nothing accounts for it."""

    def __init__(self) -> None:
        self.shown = self._accounted_for = False
        self._since = 0.0

    def lasts(self, shown: bool, accounted_for: bool, time_s: float) -> bool:
        if not (shown and self.shown):
            self._since, self._accounted_for = time_s, False
        self.shown = shown
        owed = shown and not (self._accounted_for or accounted_for) and time_s - self._since >= STOPPED_S
        self._accounted_for |= accounted_for or owed
        return owed
