"""The suite that runs the SVM tree alone: in fixed point, and with the same support vectors in LIBSVM."""

from collections.abc import Iterator
from random import Random

import numpy as np

from platecam.engine.models import load_models
from platecam_bench.inputs import Inputs
from platecam_bench.speed.peers import ask
from platecam_bench.speed.tree import classify_all, libsvm_model
from platecam_bench.table import Row
from platecam_bench.timing import cost
from platecam_models import store
from platecam_train.classic.glyphs import NO_CHARACTER, collect_glyphs
from platecam_train.probe import Probe
from platecam_train.studio import Studio


def classifiers(inputs: Inputs) -> Iterator[Row]:
    """The SVM tree, a rendered glyph. `same` counts the glyphs that get the class LIBSVM gives them."""

    model = load_models(inputs.settings.models or store.SHIPPED, ())[0][0]["svm"]
    glyphs, labels = collect_glyphs(Probe(), Studio([], []), Random(1), inputs.scaled(500) + 10)
    glyphs, labels = glyphs[labels != NO_CHARACTER], labels[labels != NO_CHARACTER]

    def row(name: str, ms: float, classes: np.ndarray) -> Row:
        return {
            "peer": name,
            "mean_us": 1e3 * ms / len(labels),
            "glyphs": len(labels),
            "right": int(sum(classes == labels)),
        }

    ours = classify_all(model, glyphs)
    our_row = row("platecam", min(cost(lambda: classify_all(model, glyphs)).cpu_ms for _ in range(3)), ours)
    paths = [inputs.folder / f"{index}.model" for index in range(model["node_count"])]
    for index, path in enumerate(paths):
        path.write_text(libsvm_model(model, index), encoding="ascii")
    job = {"models": list(map(str, paths)), "branches": model["nodes"]["branches"].tolist(), "glyphs": glyphs.tolist()}
    answer = ask(inputs, "LIBSVM", "libsvm", job)
    if "error" in answer:
        yield from (our_row, {"peer": "LIBSVM"} | answer)
    else:
        yield our_row | {"same": int(sum(ours == answer["classes"]))}
        yield row("LIBSVM", answer["ns"] / 1e6, np.array(answer["classes"])) | {"version": answer["version"]}
