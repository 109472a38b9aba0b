"""A video file that is odd in a way that recorders are."""

from platecam_bench.clips import write_clip


def write_mistitled_clip(path, frames):
    """With the file's and the stream's titles in Latin-1, as some recorders write them."""
    data = write_clip(path, frames, title="Einfahrt Sud").read_bytes()
    assert b"Einfahrt Sud" in data
    path.write_bytes(data.replace(b"Einfahrt Sud", "Einfahrt Süd".encode("latin-1")))
    return path
