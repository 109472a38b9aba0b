"""Input past a stated limit is refused by a process whose memory could never hold it."""

import io
import os
import resource
import struct
import subprocess
import sys
import zipfile
import zlib
from contextlib import suppress

import cv2
import numpy as np
import pytest

from platecam.access.listfile import MAX_ENTRIES
from platecam_bench.clips import write_y4m
from platecam_bench.rigs.web import WebServer
from rigs.workbooks import xlsx

CAP_BYTES = 256 * 2**20
JPEG = cv2.imencode(".jpg", np.zeros((64, 64), np.uint8))[1].tobytes()
HUGE_JPEG = JPEG.replace(b"\x08\x00\x40\x00\x40", b"\x08" + struct.pack(">HH", 9000, 9000))


def huge_png():
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 30000, 30000, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(100))) + chunk(b"IEND", b"")


def swelling_workbook():
    """One cell of 300 MiB."""
    out = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(xlsx({"A": [[12345]]}))) as small,
        zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as large,
    ):
        for name in small.namelist():
            before, cell, after = small.read(name).partition(b"12345")
            with large.open(name, "w") as part:
                part.writelines([before, *[b"1" * 2**20] * (300 if cell else 0), after])
    return out.getvalue()


def capped(*arguments, cwd):
    """What Python says with these arguments. Thread stacks count as data, so it gets one core."""

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=cwd, preexec_fn=limit, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout


FILES = {
    "huge.png": (huge_png(), "read", "larger than 64 megapixels"),
    "huge.jpg": (HUGE_JPEG, "read", "larger than 64 megapixels"),
    "long.jpg": (None, "read", "larger than 512 MiB"),
    "huge.y4m": (b"YUV4MPEG2 W16000 H16000 F25:1\n", "run", "larger than 64 megapixels"),
    "grows.mjpeg": (JPEG * 300 + HUGE_JPEG + JPEG, "run", "frame 300 is damaged, oversized"),
    "long.csv": (None, "run a.y4m --allow", "larger than 32 MiB"),
    "many.csv": (b"A1\n" * (MAX_ENTRIES + 1), "run a.y4m --allow", "more than 250,000 entries"),
    "wide.csv": (b"plate" + b"," * 30_000_000, "run a.y4m --allow", "line 1 is longer than"),
    "bomb.xlsx": (swelling_workbook, "run a.y4m --allow", "unpacks to more than"),
    "far.xlsx": (
        xlsx({"A": [["A 1"]]}, lambda book: book["A"].cell(10**6, 16000, 1)),
        "run a.y4m --allow",
        "too large",
    ),
    "long.toml": (None, "run --config", "larger than 1 MiB"),
    "deep.toml": (b"id = " + b"[" * 500_000, "run --config", "not valid TOML"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_its_limit(tmp_path, name):
    content, command, cause = FILES[name]
    write_y4m(tmp_path / "a.y4m", [np.zeros((64, 64), np.uint8)])
    (tmp_path / name).write_bytes(content() if callable(content) else content or b"")
    if content is None:
        os.truncate(tmp_path / name, 2**32)
    [line] = capped("-m", "platecam", *command.split(), name, cwd=tmp_path).splitlines()
    assert name in line and cause in line


class EndlessNode(WebServer):
    def serve(self, handler):
        handler.rfile.read(int(handler.headers["Content-Length"]))
        handler.send_response(200)
        handler.end_headers()
        with suppress(OSError):
            while True:
                handler.wfile.write(bytes(2**20))


def test_a_nodes_endless_answer(tmp_path):
    with EndlessNode() as node:
        (tmp_path / "site.toml").write_text(f'[central]\nurl = "{node.url}"\ntoken = "t"')
        said = capped("-m", "platecam", "check", "--config", "site.toml", "none.y4m", cwd=tmp_path)
    assert "the answer is too large" in said
