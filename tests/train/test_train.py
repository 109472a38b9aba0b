import json

import pytest

from platecam.commands._main import main
from platecam_models import store


def percent_right(folder, models, tmp_path, capsys, *options):
    capsys.readouterr()
    assert (
        main(["eval", str(folder), "--json", "--models", str(models), "--page", str(tmp_path / "page"), *options]) == 0
    )
    return json.loads(capsys.readouterr().out)["percent"]


def test_a_short_run_gives_models_that_read_and_a_second_run_repeats_them(labelled, tmp_path, capsys):
    command = ["train", str(labelled), "--out", str(tmp_path), "--reader", "svm", "--effort", "0.05"]
    assert main(command) == 0
    assert percent_right(labelled, tmp_path, tmp_path, capsys, "--reader", "svm") > 50
    first = [store.load(tmp_path, part).tobytes() for part in ("detector", "svm", "calibration")]
    for step in ("svm", "cascade", "detector"):
        next(tmp_path.glob(f"work/*/{step}.pickle")).unlink()
    assert main(command) == 0
    assert [store.load(tmp_path, part).tobytes() for part in ("detector", "svm", "calibration")] == first


def test_fine_tuning_changes_the_networks_and_keeps_them_good(labelled, tmp_path, capsys):
    pytest.importorskip("torch", reason="PyTorch is not installed; the `networks` extra brings it")
    assert main(["train", str(labelled), "--out", str(tmp_path), "--fine-tune", "--effort", "0.02"]) == 0
    assert store.load(tmp_path, "networks").tobytes() != store.load(store.SHIPPED, "networks").tobytes()
    assert percent_right(labelled, tmp_path, tmp_path, capsys) > 90


@pytest.mark.parametrize(("name", "cause"), [("", "no labelled plate"), ("absent", "no such folder")])
def test_a_folder_without_labels_gets_one_line(tmp_path, capsys, name, cause):
    assert main(["train", str(tmp_path / name), "--out", str(tmp_path / "out"), "--reader", "svm"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
