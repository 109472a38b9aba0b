"""The model files of release 8d22a4b, which stand for those that a site has trained with it."""

import subprocess
from pathlib import Path

import cv2
import pytest

from platecam_bench.programs import tool
from platecam_train.synth.clip import gate_clip
from stored.rig import json_lines

RELEASE = "8d22a4b"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    git = tool("git"), "-C", Path(__file__).parent
    if subprocess.run([*git, "cat-file", "-e", RELEASE], capture_output=True).returncode:
        pytest.skip(f"needs a clone whose history reaches {RELEASE}")
    folder = tmp_path_factory.mktemp("models")
    for name in ("detector.npz", "svm.npz", "calibration.npz", "networks.npz"):
        data = subprocess.check_output([*git, "show", f"{RELEASE}:models/platecam_models/trained/{name}"])
        (folder / name).write_bytes(data)
    return folder


@pytest.mark.parametrize("reader", ["svm", "net", "fused"])
def test_each_reader_reads_with_them(models, reader, tmp_path):
    cv2.imwrite(tmp_path / "car.png", list(gate_clip(["B MW 555"]))[32])
    [line] = json_lines("read", "--json", "--models", models, "--reader", reader, tmp_path / "car.png")
    assert [plate["text"] for plate in line["plates"]] == ["BMW555"]
