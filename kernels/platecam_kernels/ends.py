"""The two ends of a plate, as they are shown to whatever judges whether something hides one of them."""

from platecam_kernels.fixed import signed, unsigned
from platecam_kernels.image import Image, Pyramid
from platecam_kernels.jit import I16, U8, inline, kernel
from platecam_kernels.quads import ONE, Quad, extent, part
from platecam_kernels.resample import sample_quad, standardise

END_WIDTH, END_HEIGHT = 32, 24  # the view is two of these wide: the plate with its middle cut out
# In character heights. Further: more of a cover and of a wide margin is seen, and less sharply.
_INWARD_Q4, _OUTWARD_Q4, _UPWARD_Q4 = 16, 35, 14
END_OUTPUTS = 16  # of the end network; the first two are the logits that the left end and the right are hidden
_TEXT_COLUMNS, _TEXT_TOP = 8, 8  # in an end, the columns that always show characters, and their first row
_COLUMNS = END_WIDTH // 4
_CELLS = _COLUMNS * END_HEIGHT // 4
END_FEATURES = 8 * _CELLS + 2


@kernel
def end_view(pyramid: Pyramid, quad: Quad, rows: int, inverted: bool, pixels: U8) -> None:
    """Writes the left end and the right end side by side, dark on light, in levels 0..127.

    Two rows count as one of three quarters their height, so that the end of the shorter row is in view too.
    """
    width, height = extent(quad)
    share = ONE if rows == 1 else ONE * 3 // 4
    unit = min(ONE, height * share // width)
    inward, outward, upward = unit * _INWARD_Q4 >> 4, unit * _OUTWARD_Q4 >> 4, share * _UPWARD_Q4 >> 4
    for side, (left, right) in enumerate(((-outward, inward), (ONE - inward, ONE + outward))):
        end = Image(pixels[side * END_WIDTH :], END_WIDTH, END_HEIGHT, 2 * END_WIDTH)
        sample_quad(pyramid, part(quad, left, -upward, right, ONE + upward), end)
    standardise(Image(pixels, 2 * END_WIDTH, END_HEIGHT, 2 * END_WIDTH), 12, 4, inverted)


@inline
def _level(pixels: U8, side: int, x: int, y: int) -> int:
    """x counts outwards from the middle of the view."""
    return signed(pixels[unsigned(2 * END_WIDTH * y + (END_WIDTH + x if side else END_WIDTH - 1 - x))])


@kernel
def describe_end(pixels: U8, side: int, rows: int, features: I16) -> None:
    """Writes END_FEATURES sums over cells of the left (0) or right (1) end of a view. None exceeds 16 * 127.

    In cells of 4x4: the strength of upright and of level edges, the difference from the same rows where the characters
    are, which shows where rim and holder stop, and the difference from the plate's ground. In cells half as wide or
    half as high: the two edges with their signs. Last come the side and the number of rows.
    """
    ground = 0
    for y in range(_TEXT_TOP, END_HEIGHT - _TEXT_TOP):
        brightest = 0
        for x in range(_TEXT_COLUMNS):
            brightest = max(brightest, _level(pixels, side, x, y))
        ground += brightest
    ground //= END_HEIGHT - 2 * _TEXT_TOP
    for i in range(END_FEATURES):
        features[i] = 0
    for y in range(END_HEIGHT):
        inner, before = 0, _level(pixels, side, 0, y)
        for x in range(_TEXT_COLUMNS):
            inner += _level(pixels, side, x, y)
        inner //= _TEXT_COLUMNS
        for column in range(_COLUMNS):
            upright = level = unlike = lighter = rise = 0
            cell = (y >> 2) * _COLUMNS + column
            for i in range(4):
                here = _level(pixels, side, 4 * column + i, y)
                across, down = here - before, here - _level(pixels, side, 4 * column + i, max(y - 1, 0))
                upright, level, rise = upright + abs(across), level + abs(down), rise + down
                unlike, lighter, before = unlike + abs(here - inner), lighter + here - ground, here
                features[unsigned(4 * _CELLS + 2 * cell + (i >> 1))] += across
            features[unsigned(cell)] += upright
            features[unsigned(_CELLS + cell)] += level
            features[unsigned(2 * _CELLS + cell)] += unlike
            features[unsigned(3 * _CELLS + cell)] += lighter
            features[unsigned(6 * _CELLS + 2 * cell + (y >> 1 & 1))] += rise
    features[END_FEATURES - 2], features[END_FEATURES - 1] = side, rows
