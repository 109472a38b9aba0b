"""Picture and video files."""

import struct
import subprocess
import zlib

import cv2
import numpy as np
import pytest

from camera.rigs import program
from camera.rigs.clips import write_clip, write_y4m
from camera.rigs.web import number_of, numbered
from platecam import jpeg
from platecam.errors import PlatecamError
from platecam.sources.clip import clip_frames
from platecam.sources.still import load_luma

PICTURE = numbered(0x1234)
FRAMES = [numbered(n) for n in range(1, 31)]


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("grey ä.jpg", PICTURE),
        ("deep.png", PICTURE.astype(np.uint16) * 257),
        ("alpha.png", cv2.cvtColor(PICTURE, cv2.COLOR_GRAY2BGRA)),
        ("colour.webp", cv2.cvtColor(PICTURE, cv2.COLOR_GRAY2BGR)),
        ("deep.tiff", PICTURE.astype(np.uint16) * 257),
        ("plain.pgm", PICTURE),
    ],
)
def test_every_kind_of_picture_gives_the_same_luma(tmp_path, name, picture):
    path = tmp_path / name
    path.write_bytes(cv2.imencode(path.suffix, picture)[1])
    np.testing.assert_allclose(load_luma(path), PICTURE, atol=3)


def test_exif_rotation_and_cmyk(tmp_path):
    image = pytest.importorskip("PIL.Image")
    exif = image.Exif()
    exif[0x112] = 6
    image.fromarray(np.rot90(PICTURE)).convert("CMYK").save(tmp_path / "a.jpg", exif=exif)
    assert number_of(load_luma(tmp_path / "a.jpg")) == 0x1234


def huge_png():
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 40000, 40000, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(100))) + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"plain text", "not a picture"),
        (cv2.imencode(".jpg", PICTURE)[1].tobytes()[:-900], "cut short"),
        (huge_png(), "larger than 64 megapixels"),
    ],
    ids=["missing", "empty", "text", "truncated", "huge"],
)
def test_a_bad_picture_names_its_cause(tmp_path, data, cause):
    if data is not None:
        (tmp_path / "a.jpg").write_bytes(data)
    with pytest.raises(PlatecamError, match=f"a.jpg: .*{cause}"):
        load_luma(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [("a:b ä.mp4", "h264", "yuv420p"), ("a.mkv", "ffv1", "yuv422p10le"), ("a.avi", "rawvideo", "yuyv422")],
)
def test_every_frame_of_a_clip_comes_with_its_time(tmp_path, name, codec, pixels):
    frames = list(clip_frames(write_clip(tmp_path / name, FRAMES, codec, pixels=pixels)))
    assert [number_of(frame.luma) for frame in frames] == list(range(1, 31))
    np.testing.assert_allclose([frame.at for frame in frames], np.arange(30) / 25, atol=1e-3)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_rotation_metadata_is_honoured(tmp_path, quarters):
    stored = [np.ascontiguousarray(np.rot90(PICTURE, -quarters))]
    tagged, plain = (
        write_clip(tmp_path / "a.mp4", stored, rotation=90 * quarters),
        write_clip(tmp_path / "b.mp4", stored),
    )
    assert number_of(next(clip_frames(tagged)).luma) == 0x1234
    assert number_of(next(clip_frames(plain, rotate=360 - 90 * quarters)).luma) == 0x1234


def test_an_interlaced_clip_shows_one_field_at_full_size(tmp_path):
    woven = PICTURE.copy()
    woven[1::2] = np.roll(PICTURE, 20, axis=1)[1::2]
    luma = next(clip_frames(write_y4m(tmp_path / "a.y4m", [woven], "t"))).luma
    assert np.abs(luma.astype(int) - PICTURE).mean() < 1
    assert np.array_equal(next(clip_frames(tmp_path / "a.y4m", deinterlace=False)).luma, woven)


def test_the_size_may_change_in_mid_stream(tmp_path):
    parts = [write_clip(tmp_path / f"{n}.h264", [cv2.resize(PICTURE, (352 * n, 288 * n))] * 3) for n in (1, 2)]
    (tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert [len(frame.luma) for frame in clip_frames(tmp_path / "both.h264")] == [288] * 3 + [576] * 3


@pytest.mark.skipif(not program("ffmpeg"), reason="ffmpeg is not installed")
@pytest.mark.parametrize("name", ["a.y4m", "a.mp4", "a.mkv", "a.avi"])
def test_a_truncated_clip_gives_its_frames_and_then_an_error(tmp_path, name):
    path = tmp_path / name
    source = ["-f", "lavfi", "-i", "testsrc2=352x288:d=4", "-pix_fmt", "yuv420p", "-movflags", "faststart"]
    subprocess.run(
        [program("ffmpeg"), "-v", "error", *source, *(["-c", "mpeg4"] if "y4m" not in name else []), path], check=True
    )
    assert len(list(clip_frames(path))) == 100
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])
    frames = []
    with pytest.raises(PlatecamError, match="cut short after frame"):
        frames.extend(clip_frames(path))
    assert 20 < len(frames) < 70


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"text", "not a video"),
        (b"YUV4MPEG2 W16000 H16000 F25:1\n", "larger than"),
    ],
)
def test_a_bad_clip_names_its_cause(tmp_path, data, cause):
    if data is not None:
        (tmp_path / "a.mp4").write_bytes(data)
    with pytest.raises(PlatecamError, match=f"a.mp4: .*{cause}"):
        list(clip_frames(tmp_path / "a.mp4"))


def test_an_events_pictures_have_the_sources_colours(tmp_path):
    picture = np.full((1080, 1920, 3), (200, 60, 40), np.uint8)
    picture[500:560, 800:1040] = 40, 60, 200
    frame = next(clip_frames(write_clip(tmp_path / "a.mp4", [picture]))).kept()
    crop = jpeg.plate_crop(frame, (800, 500, 240, 60))
    scene, plate = (
        cv2.imdecode(np.frombuffer(d, np.uint8), 1) for d in (jpeg.scene_jpeg(frame), jpeg.plate_jpeg(frame, crop))
    )
    assert (scene.shape, plate.shape) == ((720, 1280, 3), (120, 300, 3))
    np.testing.assert_allclose([scene[10, 10], plate[60, 150]], [(200, 60, 40), (40, 60, 200)], atol=16)
    assert jpeg.plate_crop(frame, (5000, 0, 90, 20)) is None
