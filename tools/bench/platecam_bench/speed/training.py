"""The suite that times `platecam train`."""

import json
from collections.abc import Iterator
from functools import partial

from platecam.core.errors import PlatecamError
from platecam_bench.inputs import Inputs, Source
from platecam_bench.programs import PLATECAM, output_of
from platecam_bench.speed.commands import in_process
from platecam_bench.table import Row
from platecam_bench.timing import cost


def training(inputs: Inputs) -> Iterator[Row]:
    """Short runs of `platecam train`, and the share of other rendered plates that their models read."""
    for source in inputs.own_labelled if inputs.own else (inputs.pictures(inputs.scaled(n)) for n in (30, 1000)):
        for how, reader in ((["--reader", "svm"], "svm"), (["--fine-tune"], "fused")):
            options = [*how, "--effort", f"{max(0.05 * inputs.effort, 0.001):g}"]
            yield {"call": f"train {' '.join(options)}", "input": source.name} | _train(inputs, source, options, reader)


def _train(inputs: Inputs, source: Source, options: list[str], reader: str) -> Row:
    out = inputs.new_folder()  # a process loads the models of one folder only once
    try:
        spent = cost(partial(output_of, *PLATECAM, "train", source.path, "--out", out, *options))
    except PlatecamError as error:
        return {"error": str(error).removeprefix("platecam: ")}
    tested = inputs.pictures(100, seed=1).path
    summary = json.loads(
        in_process(inputs, "eval", tested, "--page", out / "page", "--models", out, "--reader", reader)
    )
    return {"wall_s": spent.wall_ms / 1e3, "cpu_s": spent.cpu_ms / 1e3, "percent_right": summary["percent"]}
