"""What video files and the live grabber share. The grabber stays small, so nothing here imports NumPy."""

import av

_PLANAR_8_BIT = frozenset({"gray"} | {f"yuv{j}{kind}p" for j in ("", "j") for kind in (411, 420, 422, 440, 444)})


def planar(picture: av.VideoFrame) -> av.VideoFrame:
    """The picture with 8-bit luma as its first plane; almost every camera and file delivers it so."""
    return picture if picture.format.name in _PLANAR_8_BIT else picture.reformat(format="yuv420p")
