import csv
import io
from random import Random

import numpy as np
from sqlalchemy import insert

from platecam_central.store.database import Database
from platecam_central.store.schema import visits
from platecam_central.values import from_ms, now_ms
from platecam_central.visits.catalogue import Catalogue, Filter
from platecam_central.visits.matching import LOOKALIKES, matches, to_columns, to_numbers

ALPHABET = "A8B01"


def shape(key):
    return "".join(next((group[0] for group in LOOKALIKES if char in group), char) for char in key)


def slips(key):
    cuts = [(key[:n], key[n:]) for n in range(len(key) + 1)]
    changed = {head + char + tail[skip:] for head, tail in cuts for char in ["", *ALPHABET] for skip in (0, 1)}
    return changed | {head + tail[1::-1] + tail[2:] for head, tail in cuts}


def test_matching_agrees_with_plain_python():
    rng = Random(0)
    wanted = ["".join(rng.choices(ALPHABET, k=length)) for length in range(1, 13) for _ in range(4)]
    near = [rng.choice(sorted(slips(key))) for key in wanted for _ in range(20)]
    keys = [key[:12] for key in ["", *wanted, *near, *(rng.choice(sorted(slips(key))) for key in near)]]
    columns = to_columns(keys)
    for query in wanted:
        similar = set(map(shape, slips(query))) - {""}
        assert matches(columns, query, "exact").tolist() == [key == query for key in keys]
        assert matches(columns, query, "partial").tolist() == [query in key for key in keys]
        assert matches(columns, query, "similar").tolist() == [shape(key) in similar for key in keys]
    keys += ["Z" * 12, "Y" * 12]
    numbers = to_numbers(to_columns(keys)).tolist()
    assert len(set(keys)) == len(set(numbers)) == len(set(zip(keys, numbers, strict=True)))


def test_the_catalogue_follows_any_sequence_of_changes(tmp_path):
    rng, database = Random(2), Database(tmp_path)
    catalogue, rows = Catalogue(database), {}

    def row(number):
        choices = {"camera": "abc", "outcome": ["opened", "blocked"], "key": ["", "AB1", "B12"], "at": range(40)}
        fixed = {"id": number, "checked_out": None, "direction": None, "passed": True}
        return fixed | {name: rng.choice(values) for name, values in choices.items()}

    def check(catalogue):
        where = Filter("B1", "partial", 5, 35, {"a", "b"}, {"opened"})
        fits = [
            r
            for r in rows.values()
            if r["key"] and 5 <= r["at"] < 35 and r["camera"] != "c" and r["outcome"] == "opened"
        ]
        pages = [catalogue.search(where, 7)]
        while pages[-1].more:
            last = rows[pages[-1].ids[-1]]
            pages.append(catalogue.search(where, 7, (last["at"], last["id"])))
        newest_first = [r["id"] for r in sorted(fits, key=lambda r: (r["at"], r["id"]), reverse=True)]
        assert np.concatenate([page.ids for page in pages]).tolist() == newest_first
        assert {page.total for page in pages} == {len(fits)}

    for _ in range(30):
        changed = {number: row(number) for number in rng.sample(range(1, 3000), 150)}
        catalogue.put(list(changed.values()))
        rows |= changed
        catalogue.drop(gone := rng.sample(sorted(rows), 20))
        rows = {number: r for number, r in rows.items() if number not in gone}
        check(catalogue)
    with database.write() as connection:
        connection.execute(
            insert(visits), [{**r, "uid": str(r["id"]), "received": 0, "all_keys": ""} for r in rows.values()]
        )
    check(Catalogue(database))


def test_searching_by_plate_time_camera_and_outcome(either):
    north, south = either.camera(), either.camera("south")
    north.visit("B MW 555", ago=7200)
    south.visit("TÖL A 120", "not_listed", ago=60)
    north.visit("M AD 2093", "blocked", ago=30)
    north.report(north.event("no_read", ago=10))
    south.visit("B MW 556", None, ago=3600)  # delivered late
    ago = {minutes: from_ms(now_ms() - 60_000 * minutes).isoformat() for minutes in (30, 90)}

    assert either.plates() == [None, "M AD 2093", "TÖL A 120", "B MW 556", "B MW 555"]
    assert either.plates(plate="mw-55") == ["B MW 556", "B MW 555"]
    assert either.plates(plate="tola 12o", match="exact") == ["TÖL A 120"]
    assert either.plates(plate="8MWS5", match="similar") == ["B MW 556", "B MW 555"]
    assert either.plates(plate="MAD2903", match="similar") == ["M AD 2093"]
    assert either.plates(plate="MW", camera="north") == ["B MW 555"]
    assert either.plates(camera="nowhere") == []
    assert either.plates(outcome=["blocked", "no_read"]) == [None, "M AD 2093"]
    assert either.plates(since=ago[90], until=ago[30]) == ["B MW 556"]

    first = either.get("/visits", limit=3)
    second = either.get("/visits", limit=3, before=first["next"])
    assert [visit["plate"] for visit in second["visits"]] == ["B MW 556", "B MW 555"]
    assert (first["total"], second["next"]) == (5, None)
    for query in ({"plate": "%"}, {"plate": "A" * 13}, {"since": "noon"}, {"before": "x"}, {"palte": "A"}):
        assert either.admin.get("/visits", params=query).status_code == 422


def test_the_export_has_what_the_search_found_and_no_formula(either):
    camera, name = either.camera(), '=HYPERLINK("x")'
    camera.visit("TÖL A 1", name=name, ago=5)
    camera.visit("TÖL A 2", name="Ann, the second")
    camera.visit("K XT 742")
    rows = list(csv.DictReader(io.StringIO(either.admin.get("/visits.csv?plate=TOL").content.decode("utf-8-sig"))))
    assert [(row["plate"], row["name"]) for row in rows] == [("TÖL A 2", "Ann, the second"), ("TÖL A 1", f"'{name}")]
    assert rows[0]["reading"] == "TÖL A 2" and rows[0]["outcome"] == "opened"
    assert either.audit()[0] == ("root", "visits.export", "2 visits")
