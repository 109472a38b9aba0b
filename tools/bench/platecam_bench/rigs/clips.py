"""Video files for tests."""

import av


def write_clip(
    path, frames, codec="h264", rotation=0, options=None, pixels="yuv420p", mirrored=False, stamps=None, title=None
):
    with av.open(str(path), "w") as container:
        h264 = {"preset": "ultrafast", "tune": "zerolatency", "crf": "18", "g": "12"} if codec == "h264" else {}
        stream = container.add_stream(codec, 25, h264 | (options or {}))
        stream.codec_context.pix_fmt = pixels
        if title:
            container.metadata["title"] = stream.metadata["title"] = stream.metadata["handler_name"] = title
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for number, frame in enumerate(frames):
            if not number:
                stream.codec_context.height, stream.codec_context.width = frame.shape[:2]
            picture = av.VideoFrame.from_ndarray(frame, "gray" if frame.ndim == 2 else "bgr24")
            picture.pts = stamps[number] if stamps else number
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


def write_mistitled_clip(path, frames):
    """With the file's and the stream's titles in Latin-1, as some recorders write them."""
    data = write_clip(path, frames, title="Einfahrt Sud").read_bytes()
    assert b"Einfahrt Sud" in data
    path.write_bytes(data.replace(b"Einfahrt Sud", "Einfahrt Süd".encode("latin-1")))
    return path


def write_y4m(path, frames, interlacing="p"):
    height, width = frames[0].shape
    header = f"YUV4MPEG2 W{width} H{height} F25:1 I{interlacing} A1:1 Cmono\n".encode()
    path.write_bytes(header + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames))
    return path
