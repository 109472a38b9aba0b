"""Lists as people save them."""

import random
from datetime import date

import pytest

from camera.rigs.scripted import reading
from platecam.access import listfile
from platecam.access.entries import Entry, cells_of
from platecam.access.listfile import ListError, format_list, parse_list
from platecam.access.lists import Lists
from platecam.access.watched import WatchedList
from platecam.health import Health
from platecam.state import State

CLEAN = (
    "plate,name,valid_until,schedule,card\nB-MW 555,Anna,2027-12-31,Mon-Fri 7-19,11:12345\nTÖL-A 1,Jörg,2027-03-04,,\n"
)
ENTRIES = [
    Entry("B-MW 555", "Anna", None, date(2027, 12, 31), "Mon-Fri 7-19", 11 << 16 | 12345),
    Entry("TÖL-A 1", "Jörg", None, date(2027, 3, 4)),
]


def dated(first, second):
    return CLEAN.replace("2027-12-31", first).replace("2027-03-04", second)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Plates\n\nStaff, north gate,,,\n" + CLEAN + ",,,,\n\n# the end\n",
        CLEAN.replace("plate,name,valid_until", '"License Plate",Owner,Valid To').replace("B-MW", "b-mw"),
        CLEAN.replace("card\n", "card,note\n"),
        CLEAN.replace("Anna", "Anna\0").replace("TÖL", "#K-XT 742,Gone,,,\nTÖL"),
        "#," + CLEAN.replace("B-MW", "1,B-MW").replace("TÖL", "##7,K-XT 742\n2,TÖL"),
        dated("31.12.2027", "04.03.27"),
        dated("31/12/2027", "04/03/2027"),
        dated("12/31/2027", "3/4/2027"),
        dated("2027/12/31", "2027/03/04"),
        dated("31-Dec-27", "4 March 2027"),
        dated("2027-12-31 00:00:00", "2027-03-04T00:00"),
    ],
)
def test_every_way_of_saving_gives_the_same_entries(text):
    assert parse_list(text.encode()).entries == ENTRIES


def test_one_plate_a_line_needs_no_header():
    assert [entry.plate for entry in parse_list(b"b-mw 555\n\nW1518B").entries] == ["B-MW 555", "W1518B"]


@pytest.mark.parametrize("text", ["", "\n", "plate,name\n"])
def test_an_emptied_list_lists_nobody(text):
    assert parse_list(text).entries == []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (dated("01/12/2027", "04/03/2027"), "line 2: '01/12/2027' could be day/month or month/day"),
        (dated("December 2027", ""), "line 2: 'December 2027' is not a date"),
        (dated("2027-02-30", ""), "line 2: '2027-02-30' is not a date"),
        (CLEAN.replace("Mon-Fri", "Mon-Fry"), "line 2: 'fry' in the schedule is not a day"),
        (CLEAN.replace("7-19", "7-25"), "line 2: 25:00"),
        (CLEAN.replace("7-19", "7-5pm"), "line 2: the hours"),
        (CLEAN.replace("Mon-Fri 7-19", "7-19 Mon"), "line 2: put the days before"),
        (CLEAN.replace("11:12345", "256:1"), "line 2: '256:1' is not a Wiegand 26 card"),
        (CLEAN.replace("TÖL-A 1", "TÖL*"), r"line 3: 'TÖL\*' is not a plate"),
        (CLEAN.replace("Anna", "Berg, Anna"), "line 2: the row has more cells"),
        (CLEAN.replace("Anna", '"Anna'), "check the quotes"),
        (CLEAN.replace("valid_until", "last day"), "line 2: column 'last day' holds dates that would be ignored"),
        (CLEAN.replace("schedule", "Active"), "column 'Active' would be ignored"),
        (CLEAN.encode("cp1252"), "line 3: the file is not UTF-8"),
        ("flat,plate\n#12,B-MW 555", "line 2: '#12' could be a number or a comment"),
        ("B-MW 555;Anna", "none is titled `plate`"),
        ("plate,from,until\nA 1,2027-02-01,2027-01-01", "line 2: the entry ends"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(data, message):
    with pytest.raises(ListError, match=message):
        parse_list(data)


def test_entries_that_collide_are_pointed_out():
    assert parse_list("B-MW 555\nBM-W 555").warnings[0].startswith("line 2: BM-W 555 and B-MW 555")


def test_limits(monkeypatch):
    monkeypatch.setattr(listfile, "MAX_ENTRIES", 2)
    with pytest.raises(ListError, match="more than 2 entries"):
        parse_list("A1\nA2\nA3")
    with pytest.raises(ListError, match="larger than 32 MiB"):
        parse_list(bytes(listfile.MAX_BYTES + 1))


def test_a_mangled_list_is_refused_or_survives_a_round_trip():
    rng, parsed = random.Random(0), 0
    for _ in range(3000):
        text = list(dated("31.12.2027 10:30", "4 Mar 2027"))
        for _ in range(rng.randint(1, 4)):
            text[rng.randrange(len(text))] = rng.choice(["", *'0199,;"\n\r\0-:/. aZ+Ö\u0308#²'])
        try:
            entries = parse_list("".join(text)).entries
        except ListError:
            continue
        parsed += 1
        assert parse_list(format_list(map(cells_of, entries))).entries == entries
    assert parsed > 200


def test_a_file_is_reloaded_and_a_broken_one_keeps_the_last_good_list(tmp_path):
    path, lists, health, state = tmp_path / "allow.csv", Lists(), Health(lambda *_: None), State(tmp_path / "state")

    def allowed(lists):
        return [text for text in ("A 1", "B 2") if lists.judge(reading(text), None).opens]

    def change(text, polls=2):
        path.unlink() if text is None else path.write_text(text)
        for _ in range(polls):
            watched.poll()
        return allowed(lists), health.faults

    path.write_text("A 1")
    watched = WatchedList("allow", path, lists, health, state)
    assert change("B", polls=1) == (["A 1"], {})  # still being written
    assert change("B 2") == (["B 2"], {})
    assert change(None) == change("A 1\nC*") == (["B 2"], {"allow_list": "broken"})

    watched.save()
    restarted = Lists()
    WatchedList("allow", path, restarted, health, state)
    assert allowed(restarted) == ["B 2"]
    with pytest.raises(ListError, match="allow.csv: line 2"):
        WatchedList("allow", path, Lists(), health, None)
    assert change("") == ([], {})
