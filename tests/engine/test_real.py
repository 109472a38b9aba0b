"""Floors on real pictures, a little under the figures in docs/figures.md."""

import pytest

from platecam.core.results import Settings
from platecam_train.evaluation.cases import judge_file
from platecam_train.evaluation.summary import summarise
from platecam_train.labels import read_labels


@pytest.mark.parametrize(
    ("name", "reader", "percent"),
    [
        ("frames", "svm", 84),
        ("frames", "fused", 94),
        ("frames-hard", "fused", 89),
        ("empty", "svm", 99),
        ("empty", "fused", 99),
    ],
)
def test_stills(real_data, name, reader, percent):
    folder = real_data / "dev" / name
    cases = [case for row in read_labels(folder) for case in judge_file(folder, [row], Settings(reader))]
    assert summarise(cases)["percent"] >= percent


@pytest.mark.parametrize(
    ("reader", "clip"),
    [("svm", "parked-61.mp4"), ("svm", "no-plate-night-yard.mp4")]
    + [("fused", clip) for clip in ("night-ir.mp4", "parked-61.mp4", "no-plate-night-yard.mp4")],
)
def test_clips(real_data, reader, clip):
    folder = real_data / "dev" / "clips"
    rows = [row for row in read_labels(folder) if row.file == clip]
    verdicts = [case.verdict for case in judge_file(folder, rows, Settings(reader))]
    assert verdicts == ["right"] * sum(bool(row.text) for row in rows)
