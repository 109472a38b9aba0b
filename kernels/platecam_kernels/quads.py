"""Four-cornered regions of the frame.

A quad is x, y of its corners, clockwise from top left, in Q8 source pixels; pixel i spans i to i + 1. A plate's quad
is the outline of its characters, which unlike the plate's rim has the same meaning in every country. Places within
a quad are (u, v) in Q12, from 0 at its left or top side to ONE at the right or bottom.
"""

from platecam_kernels.fixed import isqrt, round_shift, signed
from platecam_kernels.jit import I32, inline, kernel

Quad = tuple[int, int, int, int, int, int, int, int]
ONE = 4096
TEXT_ASPECT_Q4 = 88  # 5.5: width over height of a typical row of characters


@kernel
def point(quad: Quad, u: int, v: int) -> tuple[int, int]:
    """Bilinear between the corners, and beyond them."""
    a, b, c, d = (ONE - u) * (ONE - v), u * (ONE - v), u * v, (ONE - u) * v
    return (
        round_shift(a * quad[0] + b * quad[2] + c * quad[4] + d * quad[6], 24),
        round_shift(a * quad[1] + b * quad[3] + c * quad[5] + d * quad[7], 24),
    )


@kernel
def part(quad: Quad, left: int, top: int, right: int, bottom: int) -> Quad:
    return point(quad, left, top) + point(quad, right, top) + point(quad, right, bottom) + point(quad, left, bottom)


@kernel
def spanned(x: int, y: int, across: tuple[int, int], down: tuple[int, int]) -> Quad:
    """The parallelogram centred on (x, y) with these sides."""
    x, y = x - ((across[0] + down[0]) >> 1), y - ((across[1] + down[1]) >> 1)
    right_x, right_y = x + across[0], y + across[1]
    return x, y, right_x, right_y, right_x + down[0], right_y + down[1], x + down[0], y + down[1]


@kernel
def centre(quad: Quad) -> tuple[int, int]:
    return point(quad, ONE // 2, ONE // 2)


@kernel
def sides(quad: Quad) -> tuple[tuple[int, int], tuple[int, int]]:
    """The mean vectors from left to right and from top to bottom."""
    across = (quad[2] - quad[0] + quad[4] - quad[6]) >> 1, (quad[3] - quad[1] + quad[5] - quad[7]) >> 1
    down = (quad[6] - quad[0] + quad[4] - quad[2]) >> 1, (quad[7] - quad[1] + quad[5] - quad[3]) >> 1
    return across, down


@kernel
def extent(quad: Quad) -> tuple[int, int]:
    """The lengths of the mean sides, at least 1."""
    across, down = sides(quad)
    return max(1, isqrt(across[0] ** 2 + across[1] ** 2)), max(1, isqrt(down[0] ** 2 + down[1] ** 2))


@kernel
def typical_row(x: int, y: int, size: int) -> Quad:
    """A level row of typical shape, `size` wide."""
    return spanned(x, y, (size, 0), (0, size * 16 // TEXT_ASPECT_Q4))


@kernel
def row_size(quad: Quad) -> int:
    """The width of a typical row of the same area: the measure of size that the detector works in."""
    width, height = extent(quad)
    return isqrt(width * height * TEXT_ASPECT_Q4 // 16)


@kernel
def text_row(quad: Quad, rows: int, row: int) -> Quad:
    """Row 0 or 1 of a two-row plate, or the only row."""
    if rows == 1:
        return quad
    height = ONE * 45 // 100
    return part(quad, 0, row * (ONE - height), ONE, row * (ONE - height) + height)


@kernel
def bounds(quad: Quad) -> tuple[int, int, int, int]:
    """Left, top, right, bottom."""
    xs, ys = (quad[0], quad[2], quad[4], quad[6]), (quad[1], quad[3], quad[5], quad[7])
    return min(xs), min(ys), max(xs), max(ys)


@inline
def load_quad(values: I32) -> Quad:
    v = values
    return (
        signed(v[0]),
        signed(v[1]),
        signed(v[2]),
        signed(v[3]),
        signed(v[4]),
        signed(v[5]),
        signed(v[6]),
        signed(v[7]),
    )


@inline
def store_quad(values: I32, quad: Quad) -> None:
    values[0], values[1], values[2], values[3], values[4], values[5], values[6], values[7] = quad


@kernel
def whole_picture(width: int, height: int) -> tuple[Quad, int]:
    """Where the characters would be if the picture were a tight crop of a plate, and in how many rows."""
    rows = 2 if 10 * width < 23 * height else 1
    return spanned(width << 7, height << 7, (width * 210, 0), (0, height * (200 if rows == 2 else 160))), rows


@kernel
def enclosing(upper: Quad, lower: Quad) -> Quad:
    """The outline of two rows, along the sides of the wider one."""
    wider = upper if extent(upper)[0] > extent(lower)[0] else lower
    (ax, ay), (dx, dy) = sides(wider)
    (x, y), area = centre(wider), max(1, ax * dy - ay * dx)
    left, top, right, bottom = 0, 0, ONE, ONE
    for quad in (upper, lower):
        for px, py in ((quad[0], quad[1]), (quad[2], quad[3]), (quad[4], quad[5]), (quad[6], quad[7])):
            u = ((px - x) * dy - (py - y) * dx) * ONE // area + ONE // 2
            left, right = min(left, u), max(right, u)
        px, py = centre(quad)
        v, half = (
            ((py - y) * ax - (px - x) * ay) * ONE // area + ONE // 2,
            extent(quad)[1] * ONE // (2 * extent(wider)[1]),
        )
        top, bottom = min(top, v - half), max(bottom, v + half)
    return part(wider, max(left, -ONE), max(top, -2 * ONE), min(right, 2 * ONE), min(bottom, 3 * ONE))


@kernel
def padded(quad: Quad, rows: int, sideways_q4: int, upwards_q4: int) -> Quad:
    """The quad with margins, given in character heights."""
    width, height = extent(quad)
    u, v = min(ONE, height * sideways_q4 * (ONE // 16) // (width * rows)), upwards_q4 * (ONE // 16) // rows
    return part(quad, -u, -v, ONE + u, ONE + v)


@kernel
def overlap(a: Quad, b: Quad) -> bool:
    """Whether the centre of either lies within the other's bounds."""
    for quad, other in ((a, b), (b, a)):
        (x, y), (left, top, right, bottom) = centre(quad), bounds(other)
        if left <= x <= right and top <= y <= bottom:
            return True
    return False


@kernel
def is_small_print(quad: Quad, plate: Quad, rows: int) -> bool:
    """Whether `quad` is far smaller than the plate and on its rim or holder, as a dealer's name is."""
    return 2 * row_size(quad) < row_size(plate) and overlap(padded(plate, rows, 4, 16), quad)
