"""`platecam bench` at its smallest sizes. What is checked is what it reports, never how fast anything is."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from platecam.commands._main import main
from platecam.core.errors import PlatecamError
from platecam.core.results import Settings
from platecam.engine.compiled.records import STAGES
from platecam_bench import scenes
from platecam_bench.inputs import Inputs
from platecam_bench.speed import environments
from platecam_bench.speed.peers import _scored
from platecam_models import store
from platecam_train.labels import Row


@pytest.fixture
def bench(capsys):
    def run(*arguments, effort=0.002):
        assert main(["bench", "--json", "--effort", str(effort), *map(str, arguments)]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    inputs = Inputs(tmp_path_factory.mktemp("own"), Settings())
    return inputs.pictures(4).path, inputs.gate_video(scenes.SMALL, 80).path


def test_an_option_may_stand_between_the_suite_and_its_file(bench, own):
    rows = bench("scenes", "--reader", "svm", own[1])
    assert [row["frames"] > 0 and own[1].name in row["input"] for row in rows] == [True]


def test_with_no_suite_it_prints_a_table_of_the_stages(capsys):
    assert main(["bench", "--effort", "0.01"]) == 0
    titles, _, *rows = [line.split("|") for line in capsys.readouterr().out.splitlines() if line.startswith("|")]
    assert titles[3].strip() == "mean ms" and [row[2].strip() for row in rows] == [*STAGES, "all"]


def test_scenes_are_scored_by_their_events(bench):
    rows = {row["input"]: row for row in bench("scenes")}
    assert all(0 < row["mean_ms"] <= row["p999_ms"] for row in rows.values())
    assert [rows[name]["right"] for name in ("gate traffic", "4 in view", "slow pan", "pure noise")] == [1, 4, 1, 0]


def test_every_interface_is_set_beside_decoding_and_the_engine(bench, monkeypatch):
    for name in ("FULL_HD", "ULTRA_HD", "PHOTO"):
        monkeypatch.setattr(f"platecam_bench.speed.interfaces.{name}", (480, 320))
    monkeypatch.setattr("platecam_bench.speed.interfaces.TRIES", 1)
    rows = bench("start", "read", "run", "api", "eval", "events")
    assert {row["call"] for row in rows} == {
        *("read", "run", "run --allow", "run --allow --state", "eval", "JPEG", "outbox"),
        *("platecam.read", "platecam.watch", "Engine.step"),
    }
    for row in (row for row in rows if row["suite"] not in ("start", "events")):
        percent = 100 * row["cpu_ms"] / (row["decoding_ms"] + row["engine_ms"])
        assert row["engine_ms"] > 0 and 100 + row["percent_over"] == pytest.approx(percent, rel=0.01, abs=1)


def test_sizes_are_compared_with_the_smallest(bench, monkeypatch):
    for name in ("FULL_HD", "ULTRA_HD", "PHOTO"):
        monkeypatch.setattr(f"platecam_bench.speed.frames.{name}", (704, 576))
    rows = [row for row in bench("sizes") if "704x576" in row["input"]]
    assert len(rows) == 5 and all(row["pixels"] == 4 and row["right"] for row in rows)


def test_a_users_files_go_to_the_suites_that_take_them(bench, own, capsys):
    pictures, video = map(str, own)
    rows = bench("stages", "scenes", "read", "eval", "api", *own)
    assert {(row["suite"], row["input"]) for row in rows} == {
        *((suite, pictures) for suite in ("stages", "read", "eval", "api")),
        *((suite, video) for suite in ("stages", "scenes", "api")),
    }
    assert main(["bench", "run", pictures]) == 1
    assert "none of the files" in capsys.readouterr().err


def test_a_peer_that_is_not_installed_has_no_figures(bench, own, monkeypatch, tmp_path):
    monkeypatch.setattr(environments, "FOLDER", tmp_path)
    ours, _, *peers = bench("peers", own[0])
    assert (ours["plates"], ours["found"], ours["read"]) == (4, 4, 4)
    assert len(peers) == 4 and all("not installed" in row["error"] and "mean_ms" not in row for row in peers)


@pytest.mark.usefixtures("runs_pip")
def test_a_failed_install_says_why_and_is_not_taken_for_done(monkeypatch, tmp_path):
    monkeypatch.setattr(environments, "FOLDER", tmp_path)
    monkeypatch.setitem(environments.INSTALLS, "libsvm", ["--no-index ./absent.whl"])
    with pytest.raises(PlatecamError, match="absent.whl"):
        environments.interpreter("libsvm", install=True)
    with pytest.raises(PlatecamError, match="not installed"):
        environments.interpreter("libsvm", install=False)


def test_libsvm_gives_the_shipped_trees_classes(bench, monkeypatch):
    monkeypatch.setattr("platecam_bench.speed.peers.interpreter", lambda *_: Path(sys.executable))
    ours, libsvm = bench("svm", effort=0.1)
    assert ours["same"] > 0.98 * ours["glyphs"] and libsvm["right"] > 0.85 * libsvm["glyphs"] > 100


def test_a_peer_is_scored_by_place_and_text():
    labels = [[Row("a", "AB100", (100, 100, 90, 20), 0, None, True)]] * 3
    there, beside = (110, 95, 80, 30), (0, 0, 80, 30)
    found = [[(there, "AB 1O0")], [(there, "AB101"), (beside, "AB100")], []]
    row = _scored({"ns": [10**6] * 3, "found": found}, labels)
    assert [row[key] for key in ("mean_ms", "plates", "found", "read", "elsewhere")] == [1, 3, 2, 1, 1]


def test_each_training_run_is_scored_by_its_own_models_or_says_why_it_failed(bench, own, monkeypatch):
    def train(*command):
        """Leaves models that read nothing, then the shipped ones, and then fails."""
        runs.append(out := command[command.index("--out") + 1])
        if len(runs) > 2:
            raise PlatecamError("platecam: training needs torch")
        shutil.copytree(store.SHIPPED, out, dirs_exist_ok=True)
        if len(runs) == 1:
            calibration = store.load(out, "calibration")
            calibration["plate_q12"] = 0
            store.save(out, "calibration", calibration)

    runs = []
    monkeypatch.setattr("platecam_bench.speed.training.output_of", train)
    blind, good, failed, _ = bench("train", own[0], own[0])
    assert blind["percent_right"] < 10 and good["percent_right"] > 90 and failed["error"] == "training needs torch"


def test_a_missing_library_or_program_is_named_with_its_remedy(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "uvloop", None)
    monkeypatch.delitem(sys.modules, "platecam_bench.central.load", raising=False)
    assert main(["bench", "central"]) == 1
    assert "pip install 'platecam[central]'" in capsys.readouterr().err
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    assert main(["bench", "bare", "--effort", "0.01"]) == 1
    assert "apt install clang" in capsys.readouterr().err


def test_a_missed_target_is_a_failure(own, tmp_path, capsys):
    """No car of the clip has this plate."""
    (tmp_path / "labels.csv").write_text(f"file,text,first,last\n{own[1]},XY 987,0,80\n")
    assert main(["bench", "--json", "openings", str(tmp_path)]) == 1
    assert [json.loads(line)["met"] for line in capsys.readouterr().out.splitlines()] == [True, False]
