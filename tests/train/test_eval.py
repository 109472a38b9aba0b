import json
import shutil

import cv2

from platecam.commands._main import main
from platecam_models.formats import fold
from platecam_train.evaluation.cases import RIGHT, Case
from platecam_train.evaluation.summary import as_text, summarise
from platecam_train.synth.clip import gate_clip


def evaluate(folder, capsys):
    assert main(["eval", str(folder), "--json", "--page", str(folder / "page.html")]) == 0
    return json.loads(capsys.readouterr().out), (folder / "page.html").read_text()


def test_errors_are_sorted_by_stage_and_shown(labelled, tmp_path, capsys):
    text = (labelled / "labels.csv").read_text().splitlines()[2].split(",")[1]
    for name in ("a.png", "<b>.png", "c.png", "d.png"):
        shutil.copy(labelled / "0.png", tmp_path / name)
    shutil.copy(labelled / "empty.png", tmp_path)
    labels = f"file,text\na.png,{text}\n<b>.png,{text[:-1]}Q\nc.png,{text}1\nd.png,\nempty.png,AB123\n"
    (tmp_path / "labels.csv").write_text(labels)
    summary, page = evaluate(tmp_path, capsys)
    assert (summary["right"], summary["total"]) == (1, 5)
    assert summary["errors"] == {
        "character misread": 1,
        "character lost or added": 1,
        "false plate": 1,
        "not detected": 1,
    }
    assert summary["by_length"][str(len(fold(text)))] == {"total": 2, "right": 1}
    assert summary["confusion"]["Q"] == {text[-1]: 1}
    assert page.count("<img") == 4 and "&lt;b&gt;.png" in page and "<b>" not in page


def test_clips_are_scored_by_their_events(tmp_path, capsys):
    writer = cv2.VideoWriter(str(tmp_path / "gate.avi"), cv2.VideoWriter_fourcc(*"FFV1"), 25, (352, 288), False)
    for frame in gate_clip(["KR 4736T", "4326 KLM"], seed=1):
        writer.write(frame)
    writer.release()
    (tmp_path / "labels.csv").write_text("file,text,first,last\ngate.avi,KR4736T,15,45\ngate.avi,XY999,0,10\n")
    summary, _ = evaluate(tmp_path, capsys)
    assert (summary["right"], summary["total"], summary["errors"]) == (1, 2, {"false plate": 1, "never read": 1})


def test_a_plate_counts_for_each_country_whose_format_it_fits():
    cases = [Case("a", "AB123CD", "AB123CD", RIGHT), Case("b", "4326KLM", "", "not detected"), Case("c", "", "", RIGHT)]
    summary = summarise([*cases, Case("d", "1A1A1A1A1", "1A1A1A1A1", RIGHT)])
    one, none = {"total": 1, "right": 1}, {"total": 1, "right": 0}
    assert [summary["by_country"][code] for code in ("FR", "IT", "ES", "other")] == [one, one, none, one]
    assert "Right by length: 7: 1/2, 9: 1/1" in as_text(summary)
