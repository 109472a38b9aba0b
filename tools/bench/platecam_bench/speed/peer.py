"""Runs in a peer's environment, where platecam is not installed: `python -I peer.py NAME JOB.json`.

The last line that it prints is its answer, in JSON. Times are CPU time on one thread, without decoding.
"""

import json
import os
import string
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import distribution, version
from typing import Any

os.environ |= {"OMP_NUM_THREADS": "1", "OMP_THREAD_LIMIT": "1", "OPENBLAS_NUM_THREADS": "1"}

import numpy as np  # noqa: E402  (reads the variables above as it loads)

Found = list[tuple[list[int], str | None]]  # boxes as x, y, width, height; and their texts, if the peer reads


def cascade(files: list[str], ocr: bool) -> dict[str, Any]:
    """With Malmgren's scale step, from the plate width at which platecam starts."""
    import cv2

    detector = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_russian_plate_number.xml")
    name, read = f"OpenCV {cv2.__version__}", None
    if ocr:
        name, read = _tesseract(name)

    def find(grey: np.ndarray) -> Found:
        boxes = np.reshape(detector.detectMultiScale(grey, 1.13, 3, 0, (60, 20)), (-1, 4)).tolist()
        found = [([x, y, w, h], read and read(grey[y : y + h, x : x + w])) for x, y, w, h in boxes]
        return [(box, text) for box, text in found if text != ""]

    return _timed(name, find, files, cv2.IMREAD_GRAYSCALE)


def _tesseract(name: str) -> tuple[str, Callable[[np.ndarray], str]]:
    """In this process, since starting the program for each plate would take ten times as long as reading it."""
    import tesserocr

    try:
        data = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True).stdout.split('"')[1]
    except (OSError, IndexError):
        sys.exit("not installed; it needs the system's tesseract-ocr package")
    api = tesserocr.PyTessBaseAPI(data, "eng", tesserocr.PSM.SINGLE_LINE)
    api.SetVariable("tessedit_char_whitelist", string.ascii_uppercase + string.digits + " ")

    def read(crop: np.ndarray) -> str:
        line = _characters(crop)
        if line is None:
            return ""
        api.SetImageBytes(line.tobytes(), line.shape[1], len(line), 1, line.shape[1])
        return str(api.GetUTF8Text()).strip()

    return f"{name}, Tesseract {tesserocr.tesseract_version().split()[1]}", read


def _characters(crop: np.ndarray) -> np.ndarray | None:
    """The dark shapes of one height, alone on white. Tesseract makes little of a plate with its surroundings."""
    import cv2

    crop = cv2.resize(crop, (300, 100), interpolation=cv2.INTER_CUBIC)
    ink = cv2.adaptiveThreshold(crop, 255, cv2.ADAPTIVE_THRESH_GAUSSIAN_C, cv2.THRESH_BINARY_INV, 31, 10)
    _, labels, shapes, _ = cv2.connectedComponentsWithStats(ink, connectivity=4)
    top, width, height = shapes[:, 1], shapes[:, 2], shapes[:, 3]
    kept = (height >= 20) & (height <= 70) & (width >= 4) & (width <= 2 * height)
    if kept.sum() >= 4:
        kept &= abs(height / np.median(height[kept]) - 1) < 0.2
    if kept.sum() < 4:
        return None
    rows = slice(top[kept].min(), (top + height)[kept].max())
    return np.pad(np.where(kept[labels[rows]], 0, 255).astype(np.uint8), 10, constant_values=255)


def yolo(files: list[str], side_px: int | None) -> dict[str, Any]:
    """As fastanpr calls it, which scales each picture to the size the network was trained at, or at `side_px`."""
    os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": sys.prefix}  # no usage reports
    import cv2
    import torch
    from ultralytics import YOLO

    model = YOLO(str(distribution("fastanpr").locate_file("fastanpr/best.pt")))
    options = {"device": "cpu", "verbose": False} | ({"imgsz": side_px} if side_px else {})
    model.predict(np.zeros((64, 64, 3), np.uint8), **options)
    torch.set_num_threads(1)  # the first call sets it

    def find(picture: np.ndarray) -> Found:
        corners = model.predict(picture, **options)[0].boxes.xyxy.round().int().tolist()
        return [([left, top, right - left, bottom - top], None) for left, top, right, bottom in corners]

    return _timed(f"fastanpr {version('fastanpr')}, PyTorch {version('torch')}", find, files, cv2.IMREAD_COLOR)


def _timed(name: str, find: Callable[[np.ndarray], Found], files: list[str], mode: int) -> dict[str, Any]:
    import cv2

    cv2.setNumThreads(1)
    find(cv2.imread(files[0], mode))
    ns, found = [], []
    for file in files:
        picture, began = cv2.imread(file, mode), time.process_time_ns()
        found.append(find(picture))
        ns.append(time.process_time_ns() - began)
    return {"version": name, "ns": ns, "found": found}


def libsvm(job: dict[str, Any]) -> dict[str, Any]:
    """Walks the tree of models for each glyph, calling the C library directly."""
    from libsvm import svm, svmutil

    models = [svmutil.svm_load_model(path) for path in job["models"]]
    glyphs = [svm.gen_svm_nodearray(glyph)[0] for glyph in job["glyphs"]]
    classes, began = [], time.process_time_ns()
    for glyph in glyphs:
        node = 1
        while node > 0:
            node = job["branches"][node][svm.libsvm.svm_predict(models[node], glyph) < 0]
        classes.append(~node)
    return {"version": f"LIBSVM {version('libsvm-official')}", "ns": time.process_time_ns() - began, "classes": classes}


PEERS: dict[str, Callable[[Any], dict[str, Any]]] = {
    "cascade": partial(cascade, ocr=False),
    "cascade and Tesseract": partial(cascade, ocr=True),
    "YOLOv8": partial(yolo, side_px=None),
    "YOLOv8 at 352 px": partial(yolo, side_px=352),
    "LIBSVM": libsvm,
}

if __name__ == "__main__":
    with open(sys.argv[2], encoding="utf-8") as job_file:
        print(json.dumps(PEERS[sys.argv[1]](json.load(job_file))))
