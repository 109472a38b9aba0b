"""Picture and video files."""

import os
import subprocess

import cv2
import numpy as np
import pytest

from platecam.camera.stills import file_reader
from platecam.core.errors import PlatecamError
from platecam.core.results import Settings
from platecam.report import jpeg
from platecam.sources.clip import clip_frames
from platecam.sources.still import load_luma
from platecam_bench.clips import write_clip, write_y4m
from platecam_bench.programs import tool
from platecam_bench.rigs.lane import anna, scene
from platecam_bench.rigs.web import number_of, numbered
from rigs.clips import write_mistitled_clip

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
        ("twelve bits in sixteen.png", PICTURE.astype(np.uint16) * 16),
        ("float.tiff", PICTURE.astype(np.float32) / 255),
        ("plain.pgm", PICTURE),
    ],
)
def test_every_kind_of_picture_gives_the_same_luma(tmp_path, name, picture):
    path = tmp_path / name
    path.write_bytes(cv2.imencode(path.suffix, picture)[1])
    np.testing.assert_allclose(load_luma(path), PICTURE, atol=3)


@pytest.mark.parametrize("name", ["CMYK.jpg", "CMYK.tif", "RGBA.webp", "LA.png", "P.png"])
@pytest.mark.parametrize(("orientation", "store"), [(2, np.fliplr), (3, np.flip), (5, np.transpose), (6, np.rot90)])
def test_exif_rotation_in_every_colour_space(tmp_path, name, orientation, store):
    image = pytest.importorskip("PIL.Image")
    exif = image.Exif()
    exif[0x112] = orientation
    image.fromarray(store(PICTURE)).convert(name.partition(".")[0]).save(tmp_path / name, exif=exif)
    assert number_of(load_luma(tmp_path / name)) == 0x1234


@pytest.mark.parametrize("margin", [0, 4, 12])
@pytest.mark.parametrize("enlarged", [1, 6])
def test_a_tight_crop_of_a_plate_is_read(tmp_path, margin, enlarged):
    crop = scene((anna(), 176, 150))[139 - margin : 161 + margin, 130 - margin : 222 + margin]
    cv2.imwrite(tmp_path / "a.png", cv2.resize(crop, None, fx=enlarged, fy=enlarged, interpolation=cv2.INTER_CUBIC))
    result = file_reader(Settings())(str(tmp_path / "a.png"))
    assert [plate.text for plate in result.plates] == ["BMW555"]


def test_a_picture_may_come_through_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, cv2.imencode(".png", PICTURE[:40, :40])[1])
    os.close(writing)
    assert np.array_equal(load_luma(f"/dev/fd/{reading}"), PICTURE[:40, :40])
    os.close(reading)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"plain text", "not a picture"),
        (cv2.imencode(".jpg", PICTURE)[1].tobytes()[:-900], "cut short"),
        (cv2.imencode(".png", PICTURE)[1].tobytes()[:-900], "cut short"),
        (b"\0\0\0\x18ftypheic", "HEIC"),
    ],
    ids=["missing", "empty", "text", "truncated", "truncated PNG", "HEIC"],
)
def test_a_bad_picture_names_its_cause(tmp_path, capfd, data, cause):
    if data is not None:
        (tmp_path / "a.jpg").write_bytes(data)
    with pytest.raises(PlatecamError, match=f"a.jpg: .*{cause}"):
        load_luma(tmp_path / "a.jpg")
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [("a:b ä.mp4", "h264", "yuv420p"), ("a.mkv", "ffv1", "yuv422p10le"), ("a.avi", "rawvideo", "yuyv422")],
)
def test_every_frame_of_a_clip_comes_with_its_time(tmp_path, name, codec, pixels):
    frames = list(clip_frames(write_clip(tmp_path / name, FRAMES, codec, pixels=pixels)))
    assert [number_of(frame.luma) for frame in frames] == list(range(1, 31))
    np.testing.assert_allclose([frame.steady_s for frame in frames], np.arange(30) / 25, atol=1e-3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_clip_whose_metadata_is_not_utf_8_still_opens(tmp_path, name):
    path = write_mistitled_clip(tmp_path / name, FRAMES)
    assert [number_of(frame.luma) for frame in clip_frames(path)] == list(range(1, 31))


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_rotation_metadata_is_honoured(tmp_path, quarters):
    stored = [np.ascontiguousarray(np.rot90(PICTURE, -quarters))]
    tagged, plain = (
        write_clip(tmp_path / "a.mp4", stored, rotation=90 * quarters),
        write_clip(tmp_path / "b.mp4", stored),
    )
    assert number_of(next(clip_frames(tagged)).luma) == 0x1234
    assert number_of(next(clip_frames(plain, rotate=360 - 90 * quarters)).luma) == 0x1234


@pytest.mark.parametrize("quarters", range(4))
def test_a_mirrored_clip_is_turned_back(tmp_path, quarters):
    stored = [np.ascontiguousarray(np.rot90(np.fliplr(PICTURE), -quarters))]
    path = write_clip(tmp_path / "a.mp4", stored, rotation=90 * quarters, mirrored=True)
    assert number_of(next(clip_frames(path)).luma) == 0x1234


def test_a_clip_of_odd_size_and_variable_rate_keeps_its_pixels_and_times(tmp_path):
    odd, stamps = np.ascontiguousarray(PICTURE[:287, :351]), [0, 1, 2, 30, 31, 100]
    frames = list(clip_frames(write_clip(tmp_path / "a.mkv", [odd] * 6, "ffv1", pixels="gray", stamps=stamps)))
    np.testing.assert_allclose([frame.steady_s * 25 for frame in frames], stamps, atol=0.1)
    assert np.array_equal(frames[-1].luma, odd)


def test_the_frames_after_a_damaged_one_still_come(tmp_path):
    parts = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in FRAMES]
    parts[10] = parts[10].replace(b"\xff\xc0\x00\x0b\x08", b"\xff\xc0\x00\x0b\x63")
    (tmp_path / "a.mjpeg").write_bytes(b"".join(parts))
    numbers = []
    with pytest.raises(PlatecamError, match="a.mjpeg: frame 10 is damaged"):
        numbers.extend(number_of(frame.luma) for frame in clip_frames(tmp_path / "a.mjpeg"))
    assert numbers == [*range(1, 11), *range(12, 31)]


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


@pytest.mark.parametrize("name", ["a.y4m", "a.mp4", "a.mkv", "a.avi"])
def test_a_truncated_clip_gives_its_frames_and_then_an_error(tmp_path, name):
    path = tmp_path / name
    source = ["-f", "lavfi", "-i", "testsrc2=352x288:d=4", "-pix_fmt", "yuv420p", "-movflags", "faststart"]
    subprocess.run(
        [tool("ffmpeg"), "-v", "error", *source, *(["-c", "mpeg4"] if "y4m" not in name else []), path], check=True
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
        pytest.param(cv2.imencode(".png", PICTURE)[1].tobytes(), "a single picture", id="picture"),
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
