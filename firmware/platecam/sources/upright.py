"""Turning a decoded plane the right way up."""

from platecam.core.frame import U8


def upright(plane: U8, rotation: int, interlaced: bool) -> U8:
    """Undo interlacing, then turn by `rotation` degrees anticlockwise. Costs nothing when neither applies."""
    quarters = round(rotation / 90) % 4
    if not quarters and not interlaced:
        return plane
    import cv2

    if interlaced:  # the two fields were taken 20 ms apart, which combs a moving plate: keep one
        plane = cv2.resize(plane[::2], plane.shape[::-1], interpolation=cv2.INTER_LINEAR)
    if quarters:
        plane = cv2.rotate(
            plane, (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)[quarters - 1]
        )
    return plane
