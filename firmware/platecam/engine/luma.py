"""The grey picture that the engine reads, from what a caller has."""

import numpy as np

_U8 = np.dtype(np.uint8)


def luma_of(picture: np.ndarray) -> np.ndarray:
    """A grey picture as it is, and the brightness of a BGR or BGRA one."""
    if not isinstance(picture, np.ndarray):
        raise TypeError(f"a picture must be a NumPy array, not {type(picture).__name__}")
    if picture.dtype != _U8:
        raise ValueError(f"a picture must be uint8, with levels from 0 to 255, not {picture.dtype}")
    if picture.ndim == 2:
        return picture
    if picture.ndim != 3 or picture.shape[2] not in (1, 3, 4):
        raise ValueError(
            f"a picture's shape must be (height, width) or (height, width, 1, 3 or 4), not {picture.shape}"
        )
    if picture.shape[2] == 1 or not picture.size:
        return picture[:, :, 0]
    import cv2

    # OpenCV would first have NumPy copy these two common views, which takes forty times as long as the conversion.
    if picture.strides[1] == 1:  # planes.transpose(1, 2, 0)
        picture = cv2.merge(list(picture.transpose(2, 0, 1)))
    elif picture.shape[2] == 3 and picture.strides[2] < 0:  # rgb[..., ::-1]
        return cv2.cvtColor(picture[..., ::-1], cv2.COLOR_RGB2GRAY)
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY if picture.shape[2] == 3 else cv2.COLOR_BGRA2GRAY)
