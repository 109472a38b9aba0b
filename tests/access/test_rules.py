"""What the lists say about a reading."""

import string
import unicodedata
from datetime import datetime

import pytest

from platecam.access.listfile import parse_list
from platecam.access.lists import Lists, make_index
from platecam.core import clock
from platecam.core.clock import Clock
from rigs.scripted import NOON, reading

VIENNA = Clock("Europe/Vienna")


def reason(plate, allow="", block="", when="2027-01-04T12:00+01:00"):
    lists = Lists()
    lists.replace(
        "file", {"allow": [make_index(parse_list(allow).entries)], "block": [make_index(parse_list(block).entries)]}
    )
    now = VIENNA.local(datetime.fromisoformat(when).timestamp())
    return lists.judge(reading(plate) if isinstance(plate, str) else plate, now).reason


@pytest.mark.parametrize(
    "typed", ["W 1508 B", "w-1508-b", "W1508B", "W.15O8.B", "W 15 08 B", "Ｗ１５０８Ｂ", "W\u00a01508–B"]
)
def test_case_separators_and_o_for_zero_do_not_matter(typed):
    assert reason("W 1508 B", typed) == "allowed"


def test_no_plate_one_character_away_opens():
    text, alphabet = "B12ABC", string.ascii_uppercase + string.digits
    near = {text[:i] + c + text[i + skip :] for i in range(7) for c in [*alphabet, ""] for skip in (0, 1)} - {text}
    assert len(near) > 400
    assert reason("B 12 ABC", "\n".join(near)) == "not_listed"


def test_the_lower_row_alone_is_another_plate():
    assert reason("M AB 1234", "AB 1234") == "not_listed"


def test_block_wins():
    assert reason("B MW 555", "B-MW 555", "bmw555") == "blocked"


@pytest.mark.parametrize(
    ("seen", "typed", "expected"),
    [
        ("B MW 555", "B-MW 555", "allowed"),
        ("BM W 555", "B-MW 555", "other_plate"),
        ("B MW 555", "BM-W 555", "other_plate"),
        ("BM W 555", "B-MW 555\nBM-W 555", "allowed"),
        ("BM W 555", "BMW 555", "allowed"),
        ("BMW 555", "B-MW 555", "allowed"),
        (reading("BM W 555", clarity=0.6), "B-MW 555", "allowed"),
        ("TÖL A 123", "TÖL-A 123", "allowed"),
        ("TÖL A 123", unicodedata.normalize("NFD", "töl-a 123"), "allowed"),
        ("TÖL A 123", "TOLA123", "allowed"),
        ("GO X 1", "GÖ-X 1", "other_plate"),
        ("G OX 1", "GÖ-X 1", "other_plate"),
        ("BÖ X 1", "BO-X 1", "other_plate"),
        (reading("GO X 1", clarity=0.6), "GÖ-X 1", "allowed"),
        ("ČK 123 AB", "CK 123-AB", "allowed"),
        ("CK 123 AB", "ČK 123-AB", "allowed"),
    ],
)
def test_gaps_and_umlauts_refuse_only_a_clear_reading_of_another_plate(seen, typed, expected):
    assert reason(seen, typed) == expected


def test_a_block_holds_however_it_was_typed_but_spares_a_clearly_other_plate():
    assert reason("TÖL A 123", "TÖL-A 123", "TOL-A 123") == "blocked"
    assert reason(reading("BM W 555", clarity=0.6), "BM-W 555", "B-MW 555") == "blocked"
    assert reason("BM W 555", "BM-W 555", "B-MW 555") == "allowed"


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("2027-01-31T23:59+01:00", "not_yet_valid"),
        ("2027-02-01T00:00+01:00", "allowed"),
        ("2027-02-28T23:59+01:00", "allowed"),
        ("2027-02-28T23:00+00:00", "expired"),
    ],
)
def test_validity_covers_whole_local_days(when, expected):
    assert reason("A 1", "plate,from,until\nA 1,2027-02-01,2027-02-28", when=when) == expected


def test_validity_may_end_at_a_moment():
    assert reason("A 1", "plate,until\nA 1,2027-01-04 11:59") == "expired"
    assert reason("A 1", "plate,until\nA 1,2027-01-04T11:59Z") == "allowed"


@pytest.mark.parametrize(
    ("schedule", "when", "opens"),
    [
        ("Mon-Fri 07:00-19:00", "2027-01-04T07:00+01:00", True),
        ("Mon-Fri 07:00-19:00", "2027-01-04T19:00+01:00", False),
        ("Mon-Fri 07:00-19:00", "2027-01-09T12:00+01:00", False),
        ("Fri 22:00-06:00", "2027-01-09T05:59+01:00", True),
        ("Fri 22:00-06:00", "2027-01-08T05:59+01:00", False),
        ("Sun 22:00-06:00", "2027-01-04T01:00+01:00", True),
        ("Fri-Mon", "2027-01-03T03:00+01:00", True),
        ("Sat, Sun 8am-1pm, 14-16", "2027-01-03T15:00+01:00", True),
        ("Sat; Sun 8-12", "2027-01-02T15:00+01:00", True),
        ("Mo-Fr 8-12, Sa 13.30-24:00", "2027-01-02T09:00+01:00", False),
        # Summer time begins on 28 March and ends on 31 October.
        ("07:00-19:00", "2027-03-27T05:30+00:00", False),
        ("07:00-19:00", "2027-03-28T05:30+00:00", True),
        ("Sat 22:00-02:30", "2027-03-28T00:59+00:00", True),
        ("Sat 22:00-02:30", "2027-03-28T01:00+00:00", False),
        ("Sat 22:00-06:00", "2027-10-31T00:30+00:00", True),
        ("Sat 22:00-06:00", "2027-10-31T01:30+00:00", True),
        ("Sat 22:00-06:00", "2027-10-31T04:59+00:00", True),
        ("Sat 22:00-06:00", "2027-10-31T05:00+00:00", False),
    ],
)
def test_schedules_hold_across_midnight_and_clock_changes(schedule, when, opens):
    assert reason("A 1", f'plate,schedule\nA 1,"{schedule}"', when=when) == ("allowed" if opens else "outside_schedule")


def test_with_an_unset_clock_only_unlimited_entries_open_and_every_block_holds():
    allow, boot = "plate,until,schedule\nA 1,,\nB 2,2030-01-01,\nC 3,,daily\nD 4,,", "1970-01-01T00:01Z"
    reasons = [reason(plate, allow, "plate,from\nD 4,2029-01-01", boot) for plate in ("A 1", "B 2", "C 3", "D 4")]
    assert reasons == ["allowed", "clock_unset", "clock_unset", "blocked"]


def test_a_clock_that_must_be_synchronised_is_trusted_from_then_on(monkeypatch):
    assert isinstance(clock.kernel_synchronised(), bool)
    answers = iter([False, True, False])
    monkeypatch.setattr(clock, "kernel_synchronised", lambda: next(answers))
    strict = Clock("UTC", needs_sync=True)
    assert [strict.local(NOON) is not None for _ in range(3)] == [False, True, True]
