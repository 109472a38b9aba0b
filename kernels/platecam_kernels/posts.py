"""Finds something that stands in front of a plate: its side is one edge through the row, and above and below it."""

from platecam_kernels.fixed import log_q8, signed, unsigned
from platecam_kernels.image import Image, Pyramid
from platecam_kernels.jit import U8, kernel
from platecam_kernels.quads import Quad, centre, extent, padded, sides, spanned
from platecam_kernels.resample import sample_quad

POST_WIDTH, POST_HEIGHT = 96, 12  # four rows a character height, with the row of characters in the middle third


@kernel
def post_q8(pyramid: Pyramid, quad: Quad, rows: int, pixels: U8) -> int:
    """The logarithm of how far the strongest such edge stands out from the car's other upright edges, or 0."""
    if 3 * extent(quad)[1] > pyramid.frame.height << 8:  # a crop: its repeated edge pixels would all look like posts
        return 0
    (x, y), (across, down) = centre(quad), sides(padded(quad, rows, 20, 0))
    sample_quad(
        pyramid, spanned(x, y, across, (down[0] * 3, down[1] * 3)), Image(pixels, POST_WIDTH, POST_HEIGHT, POST_WIDTH)
    )
    strongest, total = 0, 2 * POST_WIDTH
    for column in range(POST_WIDTH - 2):
        above, through, below = _step(pixels, column, 0, 2), _step(pixels, column, 5, 7), _step(pixels, column, 10, 12)
        strongest, total = max(strongest, min(above, through, below)), total + ((above + below) >> 1)
    return max(0, log_q8(1 + strongest * POST_WIDTH) - log_q8(total))


@kernel
def _step(pixels: U8, column: int, first: int, end: int) -> int:
    step = 0
    for row in range(first, end):
        i = row * POST_WIDTH + column
        step += signed(pixels[unsigned(i + 2)]) - signed(pixels[unsigned(i)])
    return abs(step)
