import csv
from random import Random

import cv2
import numpy as np
import pytest

from platecam_train.synth import texts
from platecam_train.synth.clip import draw_car, draw_lane, expose, place_car


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """Thirty rendered cars and an empty lane, with their labels.csv."""
    folder, rng, sensor = tmp_path_factory.mktemp("labelled"), Random(0), np.random.default_rng(0)
    rows = [("file", "text", "x", "y", "w", "h"), ("empty.png", "", "", "", "", "")]
    cv2.imwrite(str(folder / "empty.png"), draw_lane())
    for i in range(30):
        text = texts.plate_text(rng, rng.choice(["ES", "FR", "PL"]))
        cv2.imwrite(
            str(folder / f"{i}.png"), expose(place_car(draw_lane(), draw_car(text, rng), 176, 200, 0.55), sensor)
        )
        rows.append((f"{i}.png", text, 111, 184, 130, 32))
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder
