"""Picture files, as luma."""

import os

from platecam.engine.results import MAX_PIXELS, MAX_SIDE_PX

# OpenCV reads these as it loads. With them it refuses a huge picture from its header, and keeps quiet about bad ones.
os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PIXELS))
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")

import cv2
import numpy as np

from platecam.errors import PlatecamError
from platecam.sources.frame import U8

MAX_FILE_BYTES = 512 * 2**20
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".pnm", ".jp2", ".avif", ".gif"}
_TOO_LARGE = f"the picture is larger than {MAX_PIXELS // 10**6} megapixels or {MAX_SIDE_PX} pixels a side"


def load_luma(path: str | os.PathLike[str]) -> U8:
    """The picture in 8-bit grey, turned as its EXIF data says."""
    try:
        with open(path, "rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_FILE_BYTES:
                raise PlatecamError(f"{path}: the file is larger than {MAX_FILE_BYTES >> 20} MiB")
            data = file.read(size) if size else b""
    except OSError as error:
        raise PlatecamError(f"{path}: {error.strerror}") from None
    if not data:
        raise PlatecamError(f"{path}: the file is empty")
    try:  # from memory, because cv2.imread fills the rest of a truncated JPEG with grey and says nothing
        luma = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise PlatecamError(f"{path}: {_TOO_LARGE}") from None
        luma = None
    if luma is None:
        raise PlatecamError(f"{path}: not a picture, or damaged or cut short")
    if luma.size > MAX_PIXELS or max(luma.shape) > MAX_SIDE_PX:
        raise PlatecamError(f"{path}: {_TOO_LARGE}")
    return luma
