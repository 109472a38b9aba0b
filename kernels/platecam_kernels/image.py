"""Grey pictures and their pyramid of halvings."""

from typing import NamedTuple

from platecam_kernels.fixed import signed, unsigned
from platecam_kernels.jit import U8, inline, kernel
from platecam_kernels.simd import byte_pair_sums, load, store


class Image(NamedTuple):
    pixels: U8  # flat; row y starts at y * stride
    width: int
    height: int
    stride: int


class Pyramid(NamedTuple):
    frame: Image  # octave 0
    halvings: U8  # octaves 1 and up, one after the other without padding


@kernel
def top_octave(width: int, height: int) -> int:
    """The last octave that still has a pixel."""
    octave = 0
    while min(width, height) >> (octave + 1):
        octave += 1
    return octave


@kernel
def octave_offset(width: int, height: int, octave: int) -> int:
    """Where an octave starts among the halvings; past the top octave, their total size."""
    offset = 0
    for level in range(1, octave):
        offset += (width >> level) * (height >> level)
    return offset


@inline
def octave_image(pyramid: Pyramid, octave: int) -> Image:
    frame = pyramid.frame
    if octave == 0:
        return frame
    width, height = frame.width >> octave, frame.height >> octave
    offset = octave_offset(frame.width, frame.height, octave)
    return Image(pyramid.halvings[offset : offset + width * height], width, height, width)


@kernel
def build_pyramid(pyramid: Pyramid) -> None:
    """Each pixel of an octave is the mean of 2x2 pixels below it, ties up; an odd last row or column is dropped."""
    for octave in range(top_octave(pyramid.frame.width, pyramid.frame.height)):
        _halve(octave_image(pyramid, octave), octave_image(pyramid, octave + 1))


@inline
def _halve(source: Image, target: Image) -> None:
    pixels = source.pixels
    for y in range(target.height):
        upper, out = 2 * y * source.stride, y * target.stride
        lower = upper + source.stride
        if target.width >= 32:
            for chunk in range(0, target.width, 32):
                x = min(chunk, target.width - 32)  # the last vector overlaps the one before
                sums = byte_pair_sums(load(pixels, upper + 2 * x, 64)) + byte_pair_sums(load(pixels, lower + 2 * x, 64))
                store(target.pixels, out + x, (sums + 2) >> 2)
        else:
            for x in range(target.width):
                total = 2
                for corner in (upper, upper + 1, lower, lower + 1):
                    total += signed(pixels[unsigned(corner + 2 * x)])
                target.pixels[unsigned(out + x)] = total >> 2
