"""Region growing on a strip: pixels join from the darkest up, and each region of a character's size is a piece.

Regions that are too wide are split at the valleys of the column projection. Pieces may overlap; the reader chooses.
"""

import numpy as np

from platecam_kernels.fixed import signed, unsigned
from platecam_kernels.jit import I16, U8, Record, inline, kernel
from platecam_kernels.rectify import STRIP_HEIGHT, STRIP_WIDTH, TEXT_HEIGHT, TEXT_TOP

LEVELS, _LEVEL_STEP = 8, 23  # thresholds of 23, 46 ... 184, where the plate's ground is 224
FIRST_ROW, END_ROW = TEXT_TOP - 2, TEXT_TOP + TEXT_HEIGHT + 2  # further out, the plate's rim would join everything
MAX_PIECES, _MAX_SEEDS = 64, 255
_LOWEST, _WIDEST, _SPLIT_FROM = TEXT_HEIGHT * 11 // 20, TEXT_HEIGHT + 3, TEXT_HEIGHT * 2 // 3
_VALLEY = 11 * TEXT_HEIGHT  # in column darkness; lower: more touching characters split, more pieces to try
_DARK_COLUMN = 150 * TEXT_HEIGHT
_USUAL_WIDTH = TEXT_HEIGHT * 5 // 9
_BEST_LEVEL, _RIM_LEVELS = 4, 7

# Every descriptor is a sum over pixels, so joining two regions is adding.
REGION = np.dtype(
    [(name, "i4") for name in ("sum_x", "sum_y", "sum_xx", "sum_yy")]
    + [(name, "i2") for name in ("area", "perimeter", "left", "top", "right", "bottom", "parent", "level")]
    + [("histogram", "i2", (LEVELS,))],
    align=True,
)
_PIXELS = STRIP_WIDTH * STRIP_HEIGHT
GROWER = np.dtype(
    [
        ("count", "i4"),
        ("pieces", REGION, (MAX_PIECES + 1,)),  # the last is for building one
        ("regions", REGION, (_MAX_SEEDS + 1,)),  # 0 is "no region"
        ("heads", "i2", (LEVELS,)),
        ("next", "i2", (_PIXELS,)),
        ("darkness", "i2", (STRIP_WIDTH,)),
        ("cuts", "i2", (STRIP_WIDTH,)),
        ("labels", "u1", (_PIXELS,)),
    ],
    align=True,
)


@kernel
def grow_regions(strip: U8, work: Record) -> int:
    """Fills work.pieces, sorted by their right edge, and returns how many there are."""
    regions, labels = work.regions, work.labels
    _sort_pixels(strip, work)
    work.count = seeds = 0
    for level in range(LEVELS):
        pixel = signed(work.heads[level])
        while pixel:
            home, neighbours = 0, 0
            for step in (-1, 1, -STRIP_WIDTH, STRIP_WIDTH):
                other = signed(labels[unsigned(pixel + step)])
                if other:
                    neighbours += 1
                    while regions[unsigned(other)].parent != other:
                        regions[unsigned(other)].parent = regions[unsigned(regions[unsigned(other)].parent)].parent
                        other = signed(regions[unsigned(other)].parent)
                    if home == 0:
                        home = other
                    elif other != home:
                        _join(regions[unsigned(home)], regions[unsigned(other)])
            if home == 0 and seeds < _MAX_SEEDS:
                home = seeds = seeds + 1
                _reset(regions[unsigned(home)], home)
            if home:
                labels[unsigned(pixel)] = home
                _add_pixel(
                    regions[unsigned(home)],
                    unsigned(pixel) % unsigned(STRIP_WIDTH),
                    unsigned(pixel) // unsigned(STRIP_WIDTH),
                    level,
                    neighbours,
                )
            pixel = signed(work.next[unsigned(pixel)])
        for index in range(1, seeds + 1):
            region = regions[unsigned(index)]
            if level and region.parent == index and region.bottom - region.top >= _LOWEST:
                region.level = level
                if region.right - region.left <= _WIDEST:
                    _keep(region, work)
                if region.right - region.left >= _SPLIT_FROM and (level == 3 or level == 5):
                    _split(strip, region, work)
    _sort_pieces(work)
    return work.count


@inline
def _sort_pixels(strip: U8, work: Record) -> None:
    """Chains the pixels of each level, and sums each column's darkness over the characters' height.

    Long dark runs along the top and bottom are the plate's rim, and are left out.
    """
    for i in range(_PIXELS):
        work.labels[i] = 0
    for level in range(LEVELS):
        work.heads[level] = 0
    for x in range(STRIP_WIDTH):
        work.darkness[x] = 0
    for y in range(TEXT_TOP, TEXT_TOP + TEXT_HEIGHT):
        for x in range(STRIP_WIDTH):
            work.darkness[x] += 255 - strip[y * STRIP_WIDTH + x]
    for y in range(FIRST_ROW, END_ROW):
        outer, end, rim_end = y <= TEXT_TOP or y >= TEXT_TOP + TEXT_HEIGHT - 1, 0, 0
        for pixel in range(y * STRIP_WIDTH + 1, (y + 1) * STRIP_WIDTH - 1):
            level = signed(strip[unsigned(pixel)]) // _LEVEL_STEP
            if outer and pixel >= end:
                end = pixel
                while end < (y + 1) * STRIP_WIDTH and strip[unsigned(end)] < _RIM_LEVELS * _LEVEL_STEP:
                    end += 1
                rim_end = end if end - pixel > 3 * TEXT_HEIGHT // 2 else 0
            if level < LEVELS and pixel >= rim_end:
                work.next[unsigned(pixel)] = work.heads[unsigned(level)]
                work.heads[unsigned(level)] = pixel


@inline
def _reset(region: Record, index: int) -> None:
    region.sum_x = region.sum_y = region.sum_xx = region.sum_yy = 0
    region.area = region.perimeter = region.right = region.bottom = 0
    region.left, region.top, region.parent = STRIP_WIDTH, STRIP_HEIGHT, index
    for level in range(LEVELS):
        region.histogram[level] = 0


@inline
def _add_pixel(region: Record, x: int, y: int, level: int, neighbours: int) -> None:
    region.area += 1
    region.perimeter += 4 - 2 * neighbours
    region.histogram[unsigned(level)] += 1
    region.sum_x, region.sum_y = region.sum_x + x, region.sum_y + y
    region.sum_xx, region.sum_yy = region.sum_xx + x * x, region.sum_yy + y * y
    region.left, region.right = min(region.left, x), max(region.right, x + 1)
    region.top, region.bottom = min(region.top, y), max(region.bottom, y + 1)


@inline
def _join(home: Record, other: Record) -> None:
    other.parent = home.parent
    home.area, home.perimeter = home.area + other.area, home.perimeter + other.perimeter
    home.sum_x, home.sum_y = home.sum_x + other.sum_x, home.sum_y + other.sum_y
    home.sum_xx, home.sum_yy = home.sum_xx + other.sum_xx, home.sum_yy + other.sum_yy
    home.left, home.right = min(home.left, other.left), max(home.right, other.right)
    home.top, home.bottom = min(home.top, other.top), max(home.bottom, other.bottom)
    for level in range(LEVELS):
        home.histogram[level] += other.histogram[level]


@kernel
def _is_in_the_dark(darkness: I16, left: int, right: int) -> bool:
    """Whether these columns and their neighbours show so little ground that they must lie off the plate."""
    for x in range(max(0, left - 2), min(STRIP_WIDTH, right + 2)):  # noqa: SIM110  (Numba has no generators here)
        if darkness[x] < _DARK_COLUMN:
            return False
    return True


@kernel
def _keep(region: Record, work: Record) -> None:
    """Of pieces that span nearly the same columns, the one from nearest the middle threshold stays."""
    if region.right - region.left < 2 or _is_in_the_dark(work.darkness[:], region.left, region.right):
        return
    for i in range(work.count):
        piece = work.pieces[i]
        if abs(piece.left - region.left) <= 1 and abs(piece.right - region.right) <= 1:
            if abs(region.level - _BEST_LEVEL) < abs(piece.level - _BEST_LEVEL):
                work.pieces[i] = region
            return
    if work.count < MAX_PIECES:
        work.pieces[work.count] = region
        work.count += 1


@kernel
def _split(strip: U8, region: Record, work: Record) -> None:
    """Offers the spans between valleys, over up to two more valleys, since H, U or 0 has one of its own."""
    darkness, cuts = work.darkness, work.cuts
    cuts[0], count = region.left, 1
    peak, valley = signed(darkness[region.left]), -1
    for x in range(region.left + 1, region.right):
        if valley >= 0 and darkness[x] > darkness[valley] + _VALLEY:
            cuts[count], count, peak, valley = valley, count + 1, signed(darkness[x]), -1
        peak = max(peak, darkness[x])
        if darkness[x] < (darkness[valley] if valley >= 0 else peak - _VALLEY):
            valley = x
    cuts[count] = region.right
    for first in range(count):
        left, right = signed(cuts[first]) + 1, signed(cuts[first + 1])
        if right - left > _SPLIT_FROM + 2:  # a character that runs into the rim or the band, with no valley between
            if first > 0:
                _keep_columns(strip, left, left + _USUAL_WIDTH, region.level, work)
            if first + 1 < count:
                _keep_columns(strip, right - _USUAL_WIDTH, right, region.level, work)
        for last in range(first + 1, min(first + 3, count) + 1):
            left, right = signed(cuts[first]) + (first > 0), signed(cuts[last])
            if right - left < 3 or right - left > 2 * _WIDEST:
                continue
            if right - left <= _WIDEST + 4 and last - first < count:
                _keep_columns(strip, left, right, region.level, work)
            solid_left, solid_right = _without_tails(darkness[:], left, right)
            if right - left - 2 > solid_right - solid_left and solid_right - solid_left <= _WIDEST:
                _keep_columns(strip, solid_left, solid_right, region.level, work)


@inline
def _without_tails(darkness: I16, left: int, right: int) -> tuple[int, int]:
    """The span less the faint columns at its ends, which may be a dash."""
    peak, floor = 0, 1 << 20
    for x in range(left, right):
        peak, floor = max(peak, darkness[x]), min(floor, darkness[x])
    while 10 * (darkness[left] - floor) < 3 * (peak - floor):
        left += 1
    while 10 * (darkness[right - 1] - floor) < 3 * (peak - floor):
        right -= 1
    return left, right


@kernel
def _keep_columns(strip: U8, left: int, right: int, level: int, work: Record) -> None:
    for i in range(work.count):
        if abs(work.pieces[i].left - left) + abs(work.pieces[i].right - right) <= 1:
            return
    if _is_in_the_dark(work.darkness[:], left, right):
        return
    piece, threshold = work.pieces[MAX_PIECES], (level + 1) * _LEVEL_STEP
    _reset(piece, 0)  # no parent: its top and bottom are not its own
    for y in range(TEXT_TOP, TEXT_TOP + TEXT_HEIGHT):
        for x in range(left, right):
            pixel = y * STRIP_WIDTH + x
            if strip[unsigned(pixel)] < threshold:
                beside = x > left and strip[unsigned(pixel - 1)] < threshold
                under = y > TEXT_TOP and strip[unsigned(pixel - STRIP_WIDTH)] < threshold
                _add_pixel(piece, x, y, signed(strip[unsigned(pixel)]) // _LEVEL_STEP, signed(beside) + signed(under))
    piece.level = LEVELS + level  # so that a region that stands alone is preferred
    if piece.bottom - piece.top >= _LOWEST and piece.right - piece.left <= _WIDEST:
        _keep(piece, work)


@inline
def _sort_pieces(work: Record) -> None:
    pieces = work.pieces
    for i in range(1, work.count):
        pieces[MAX_PIECES] = pieces[i]
        while i and pieces[i - 1].right > pieces[MAX_PIECES].right:
            pieces[i] = pieces[i - 1]
            i -= 1
        pieces[i] = pieces[MAX_PIECES]
