"""Corrected visits as a folder of pictures with a labels.csv, which `platecam train` takes."""

import csv
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile

import cv2
import msgspec
import numpy as np
from sqlalchemy import select

from platecam.core.errors import PlatecamError
from platecam.core.results import Box
from platecam_central.store.database import Database
from platecam_central.store.schema import events, pictures, visits

LABELS = "labels.csv"


class _Geometry(msgspec.Struct):
    """In source pixels."""

    size: tuple[int, int] | None = None
    box: Box | None = None
    plate_crop: Box | None = None


def training_files(database: Database) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content; labels.csv comes last."""
    labels = io.StringIO()
    writer = csv.writer(labels)
    writer.writerow(("file", "text", "x", "y", "w", "h", "read_as"))
    with database.read() as connection:
        corrected = connection.execute(select(visits).where(visits.c.correction.is_not(None)).order_by("id")).all()
    for visit in corrected:
        if example := _example(database, visit.id):
            jpeg, box = example
            name = f"visit-{visit.id}.jpg"
            writer.writerow((name, _bare(visit.correction), *(box or [""] * 4), _bare(visit.reading or "")))
            yield name, jpeg
    yield LABELS, labels.getvalue().encode()


def write_folder(database: Database, folder: Path) -> int:
    """Returns the number of pictures."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise PlatecamError(f"{folder} is not empty; name a new folder")
    return sum(bool((folder / name).write_bytes(data)) for name, data in training_files(database)) - 1


def as_zip(database: Database) -> Iterator[bytes]:
    with TemporaryFile() as file:
        with zipfile.ZipFile(file, "w") as archive:
            for name, data in training_files(database):
                archive.writestr(f"corrections/{name}", data)
        file.seek(0)
        yield from iter(lambda: file.read(2**20), b"")


def _bare(plate: str) -> str:
    return "".join(filter(str.isalnum, plate))


def _example(database: Database, visit: int) -> tuple[bytes, Box | None] | None:
    """Of the pictures that the visit shows, the one with the most pixels on the plate, and the plate's box in it."""
    same_event = (events.c.visit == pictures.c.visit) & (events.c.id == pictures.c.event)
    query = select(pictures.c.kind, pictures.c.jpeg, events.c.body).join(events, same_event)
    with database.read() as connection:
        newest = query.where(pictures.c.visit == visit).order_by(pictures.c.preference.desc(), pictures.c.kind.desc())
        rows = connection.execute(newest.limit(2)).all()
    examples = []
    for kind, jpeg, body in rows:
        try:
            geometry = msgspec.json.decode(body, type=_Geometry)
            picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        except (msgspec.ValidationError, cv2.error):
            continue
        shows = geometry.plate_crop if kind == "plate" else geometry.size and (0, 0, *geometry.size)
        if picture is not None:
            examples.append((jpeg, _box_in(picture.shape, shows, geometry.box) if shows and geometry.box else None))
    return max(examples, key=lambda example: example[1][2] if example[1] else 0, default=None)


def _box_in(shape: tuple[int, ...], shows: Box, box: Box) -> Box | None:
    """`box` in the pixels of a picture that shows the source's rectangle `shows`."""
    if min(*shows[2:], *box[2:]) <= 0 or max(map(abs, shows + box)) > 2**16:
        return None
    across, down = shape[1] / shows[2], shape[0] / shows[3]
    x, y = round((box[0] - shows[0]) * across), round((box[1] - shows[1]) * down)
    return x, y, round(box[2] * across), round(box[3] * down)
