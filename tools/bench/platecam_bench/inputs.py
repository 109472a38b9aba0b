"""The files that the suites work on: the user's own, or else rendered ones in a temporary folder."""

import csv
import tempfile
from argparse import Namespace
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import cv2

from platecam.camera.stills import is_picture, picture_files
from platecam.core.errors import PlatecamError
from platecam.core.frame import U8
from platecam.core.results import Settings
from platecam_bench import scenes
from platecam_bench.clips import repeated, write_looped_h264, write_y4m
from platecam_bench.scenes import Scene, Size

_DIFFERENT_PIXELS = 10**7  # pictures beyond this, or beyond the first, repeat earlier ones


@dataclass(frozen=True, slots=True)
class Source:
    """A video, a picture or a folder."""

    name: str
    path: Path


@dataclass
class Inputs:
    folder: Path
    settings: Settings
    effort: float = 1.0  # scales every count of frames and pictures
    own: list[Source] = field(default_factory=list)
    options: Namespace = field(default_factory=Namespace)  # the command's, for those that only some suites take

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.effort))

    @property
    def own_pictures(self) -> list[Source]:
        return [source for source in self.own if all(map(is_picture, picture_files([str(source.path)])))]

    @property
    def own_videos(self) -> list[Source]:
        return [source for source in self.own if source.path.is_file() and not is_picture(str(source.path))]

    @property
    def own_labelled(self) -> list[Source]:
        return [source for source in self.own if (source.path / "labels.csv").is_file()]

    def pictures(self, count: int, size: Size = scenes.SMALL, seed: int = 0) -> Source:
        """A labelled folder of colour JPEG files."""
        folder = self.folder / f"{count}-{size[0]}-{seed}"
        if not folder.exists():
            folder.mkdir()
            labels, different = [], min(count, 1 + _DIFFERENT_PIXELS // (size[0] * size[1]))
            for number, (luma, text, box) in enumerate(islice(scenes.stills(size, seed), different)):
                cv2.imwrite(str(folder / f"{number}.jpg"), tinted(luma), (cv2.IMWRITE_JPEG_QUALITY, 90))
                labels.append((text, *box))
            for number in range(different, count):
                (folder / f"{number}.jpg").hardlink_to(folder / f"{number % different}.jpg")
            _write_labels(folder, [(f"{number}.jpg", *labels[number % different]) for number in range(count)])
        return Source(f"{count:,} JPEG, {size[0]}x{size[1]}", folder)

    def video(self, scene: Scene, size: Size, frames: int, raw: bool = False) -> Source:
        """The scene, played again and again for at least that many frames: H.264 as a camera sends it, or raw."""
        path = self.folder / f"{scene.name}-{size[0]}-{frames}.{'y4m' if raw else 'mp4'}"
        if raw and not path.exists():
            write_y4m(path, repeated(list(scene.frames()), frames))
        elif not path.exists():
            write_looped_h264(path, scene.frames(), size, frames)
        return Source(f"{scene.name}, {size[0]}x{size[1]}, {'raw' if raw else 'H.264'}", path)

    def gate_video(self, size: Size, frames: int, raw: bool = False) -> Source:
        different = min(frames, 8 * _DIFFERENT_PIXELS // (size[0] * size[1]))
        return self.video(scenes.gate(different, size), size, frames, raw)

    def clips(self, count: int) -> Source:
        """A labelled folder of short videos."""
        scene, folder = scenes.gate(self.scaled(800)), self.folder / "clips"
        clip = self.video(scene, scenes.SMALL, 1)
        folder.mkdir(exist_ok=True)
        for number in range(count):
            (folder / f"{number}.mp4").hardlink_to(clip.path)
        _write_labels(folder, [(f"{number}.mp4", text) for number in range(count) for text in scene.texts])
        return Source(f"{count} clips of {clip.name}", folder)


def own_source(name: str) -> Source:
    if not Path(name).exists():
        raise PlatecamError(f"{name}: No such file, folder or suite")
    return Source(name, Path(name))


def tinted(luma: U8) -> U8:
    """In colour, so that a decoder has chroma to get through."""
    return cv2.applyColorMap(luma, cv2.COLORMAP_BONE)


def _write_labels(folder: Path, rows: list[tuple[object, ...]]) -> None:
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("file", "text", "x", "y", "w", "h"), *rows])
