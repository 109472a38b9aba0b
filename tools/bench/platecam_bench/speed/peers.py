"""The suite that gives the same pictures to other plate finders and readers."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from platecam.camera.stills import is_picture
from platecam.core.errors import PlatecamError
from platecam.core.plates import plate_key
from platecam.core.results import Settings
from platecam.engine.wrapper import still_engine
from platecam.sources.still import load_luma
from platecam_bench.inputs import Inputs
from platecam_bench.programs import output_of
from platecam_bench.speed.environments import interpreter
from platecam_bench.table import Row
from platecam_bench.timing import clock_ns, spread
from platecam_train import labels
from platecam_train.evaluation.cases import holds, labels_by_file

# Each reader's name in peer.py, and its environment.
READERS = {"cascade": "opencv", "cascade and Tesseract": "opencv", "YOLOv8": "yolo", "YOLOv8 at 352 px": "yolo"}


def readers(inputs: Inputs) -> Iterator[Row]:
    """Finding and reading plates in decoded pictures, on one thread. The cascade and YOLO only find them."""
    for source in inputs.own_labelled if inputs.own else [inputs.pictures(inputs.scaled(100))]:
        labelled = {str(source.path / f): rows for f, rows in labels_by_file(source.path).items() if is_picture(f)}
        if not labelled:
            continue
        files, truths = list(labelled), list(labelled.values())
        for reader in dict.fromkeys([inputs.settings.reader, "svm"]):
            answer = _ours(files, replace(inputs.settings, reader=reader))
            yield {"peer": f"platecam {reader}", "input": source.name} | _scored(answer, truths)
        for name, environment in READERS.items():
            answer = ask(inputs, name, environment, files)
            yield {"peer": name, "input": source.name} | (answer if "error" in answer else _scored(answer, truths))


def ask(inputs: Inputs, name: str, environment: str, job: object) -> dict[str, Any]:
    """The peer's answer, or an `error` that says why there is none."""
    job_file = inputs.folder / "job.json"
    job_file.write_text(json.dumps(job), encoding="utf-8")
    try:
        python = interpreter(environment, bool({environment, "all"} & set(inputs.options.install)))
        printed = output_of(python, "-I", Path(__file__).with_name("peer.py"), name, job_file)
    except PlatecamError as error:
        return {"error": str(error)}
    return dict(json.loads(printed.splitlines()[-1]))


def _ours(files: list[str], settings: Settings) -> dict[str, Any]:
    ns, found = [], []
    for file in (files[0], *files):
        luma, began = load_luma(file), clock_ns()
        found.append([(plate.box, plate.text) for plate in still_engine(luma, settings).read(luma)])
        ns.append(clock_ns() - began)
    return {"ns": ns[1:], "found": found[1:]}


def _scored(answer: dict[str, Any], truths: list[list[labels.Row]]) -> Row:
    """A plate is found if the centre of some answer lies in its box, and read if one of those has its text."""
    plates = found = read = elsewhere = 0
    for answers, rows in zip(answer["found"], truths, strict=True):
        rows = [row for row in rows if row.text or row.box]
        inside = [[holds(row.box, x + w / 2, y + h / 2) for row in rows] for (x, y, w, h), _ in answers]
        elsewhere += sum(not any(each) for each in inside)
        for place, row in enumerate(rows):
            texts = [text or "" for (_, text), each in zip(answers, inside, strict=True) if each[place]]
            if row.text:
                plates, found, read = plates + 1, found + bool(texts), read + (row.text in map(plate_key, texts))
    finds_only = any(text is None for answers in answer["found"] for _, text in answers)
    counts = {"plates": plates, "found": found, "read": None if finds_only else read, "elsewhere": elsewhere}
    return {"mean_ms": spread(answer["ns"])["mean_ms"]} | counts | {"version": answer.get("version")}
