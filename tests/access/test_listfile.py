"""Lists as people save them."""

import random
import subprocess
import sys
from contextlib import suppress
from datetime import date, datetime, time

import pytest

from platecam.access.listfile import Layout, ListError, format_list, limits, parse_kept, parse_list
from platecam.core.dates import parse_when
from platecam.core.entries import Entry, cells_of
from platecam.core.schedule import parse_schedule
from rigs.workbooks import xls, xlsx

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
        dated("2027-Dec-31", "4th of March 2027"),
        dated("31 12 2027", "2027 03 04"),
        dated("31. Dezember 2027", "4. Mär 27"),
        dated('"Friday, December 31, 2027"', "Mar 4th 2027"),
        CLEAN.replace("plate,name,valid_until", "Kfz-Kennzeichen,Mieter,Ende"),
        CLEAN.replace("plate,name,valid_until", "Plate Num,Tenant,Lease end"),
        CLEAN.replace("plate,name,valid_until", "License Plate Number,Owner Name,End date (optional)"),
        CLEAN + "Summe,2\n",
        CLEAN + ",,,,\nTotal: 2 vehicles\n",
        dated("2027/12/31", "2027/03/04"),
        dated("31-Dec-27", "4 March 2027"),
        dated("2027-12-31 00:00:00", "2027-03-04T00:00"),
    ],
)
def test_every_way_of_saving_gives_the_same_entries(text):
    assert parse_list(text.encode()).entries == ENTRIES


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be"])
def test_excels_encodings(encoding):
    mark = "\ufeff" * encoding.endswith("be")
    assert parse_list((mark + CLEAN).encode(encoding)).entries == ENTRIES
    assert parse_list((mark + "TÖL-A 1\n").encode(encoding)).entries == [Entry("TÖL-A 1")]


@pytest.mark.parametrize("save", [xlsx, xls])
def test_workbooks(save):
    tenants = [
        ["Garage North"],
        [],
        ["", "Plate", "Name", "Until", "From", "To"],
        ["", "TÖL-A 1\nK-XT 742", "Jörg", date(2027, 3, 4), time(7), time(11, 30)],
        ["", 123456, "", datetime(2027, 3, 4, 18)],
    ]
    parsed = parse_list(save({"Notes": [["Ask the caretaker"]], "Tenants": tenants, "Gesperrt": [["M-AD 1"]]}))
    assert [cells_of(entry)[:5] for entry in parsed.entries] == [
        ("TÖL-A 1", "Jörg", "", "2027-03-04", "07:00:00-11:30:00"),
        ("K-XT 742", "Jörg", "", "2027-03-04", "07:00:00-11:30:00"),
        ("123456", "", "", "2027-03-04 18:00:00", ""),
    ]
    assert parsed.blocks == [Entry("M-AD 1")]


def test_a_merged_cell_holds_for_each_of_its_rows_and_a_hidden_sheet_opens_nothing():
    def finish(book):
        book["Now"].merge_cells("B2:B3")
        book["Then"].sheet_state = "hidden"

    sheets = {"Now": [["plate", "until"], ["A 1", date(2020, 1, 31)], ["B 2"]], "Then": [["plate"], ["C 3"]]}
    assert parse_list(xlsx(sheets, finish)).entries == [Entry(p, "", None, date(2020, 1, 31)) for p in ("A 1", "B 2")]


def test_plain_text_imports_no_library_for_other_files():
    code = "import sys, platecam.access.watched as w; w.parse_list('TÖL-A 1'.encode()); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"charset_normalizer", "python_calamine", "dateutil"}.intersection(modules)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("AB123CD,Anna\nB-MW 555,Jo Berg", [("AB123CD", "Anna"), ("B-MW 555", "Jo Berg")]),
        ("B-MW 555;Berg, Anna, Dr.\nK-XT 742", [("B-MW 555", "Berg, Anna, Dr."), ("K-XT 742", "")]),
        *(
            (f'plate\n"AB123CD{between}EF456GH"', [("AB123CD", ""), ("EF456GH", "")])
            for between in (", ", "/", " / ", " ", "\n", " und ", " & ", ";", " - ")
        ),
        ("AB123CD, EF456GH", [("AB123CD", ""), ("EF456GH", "")]),
        ("AB12 CDE FG34 HIJ", [("AB12 CDE", ""), ("FG34 HIJ", "")]),
        ("W1518B MAX\nSUMME 1", [("W1518B", "MAX")]),
        ("A 1 / B 2", [("A 1", ""), ("B 2", "")]),
        ("B-MW 555 K-XT 742", [("B-MW 555", ""), ("K-XT 742", "")]),
        ("Name,Kennzeichen 1,Kennzeichen 2\nAl,A 1,B 2\nBo,,C 3", [("A 1", "Al"), ("B 2", "Al"), ("C 3", "Bo")]),
        *(
            (text, [("AB123CD", "Anna")])
            for text in ("AB123CD Anna", "AB123CD - Anna", "AB123CD (Anna)", "AB123CD/Anna")
        ),
        ("Anna Berg AB123CD", [("AB123CD", "Anna Berg")]),
        ("AB12 CDE MEIER\nK-XT 742 Jo\na 1 anna", [("AB12 CDE", "MEIER"), ("K-XT 742", "Jo"), ("A 1", "anna")]),
        ("Nr;Kennzeichen\n1;A 1\n2;frei\nGesamt;2", [("A 1", "")]),
        ("Name,Plate\nTotal,A 1\nReg,HELLO\nBlock,B 2", [("A 1", "Total"), ("HELLO", "Reg"), ("B 2", "Block")]),
        *(
            (plate, [(plate, "")])
            for plate in ("B/MW 555", "12 ABCD", "MH 12 AB 1234", "AB 123 CDE", "SU-M 12", "BAN 12", "OK 1", "REG 1")
        ),
    ],
)
def test_plates_are_told_from_each_other_and_from_names(text, found):
    assert [(entry.plate, entry.name) for entry in parse_list(text).entries] == found


@pytest.mark.parametrize(
    ("start", "end", "order", "read"),
    [
        ("01.02.99", "31.12.99", None, ("1999-02-01", "2099-12-31")),
        ("", "31-Dec-80", None, ("", "2080-12-31")),
        ("sofort", "unbefristet", None, ("", "")),
        ("-", "Never", None, ("", "")),
        ("01/02/2027", "03/04/27", "dmy", ("2027-02-01", "2027-04-03")),
        ("01/02/2027", "03/04/27 6:30 pm", "mdy", ("2027-01-02", "2027-03-04 18:30:00")),
        ("20-01-31 00:00:00", "27-01-30 23:59:59", "ymd", ("2020-01-31", "2027-01-30 23:59:59")),
    ],
)
def test_dates(start, end, order, read):
    [entry] = parse_list(f"plate,Beginn,Ende\nA 1,{start},{end}", layout=Layout(date_order=order)).entries
    assert cells_of(entry)[2:4] == read


def test_any_way_of_writing_a_day_gives_that_day_or_an_error():
    forms = ["%d{0}%m{0}%Y", "%d{0}%m{0}%y", "%Y{0}%m{0}%d", "%d{0}%b{0}%y", "%Y{0}%b{0}%d", "%B{0}%d{0}%Y", "%b{0}%Y"]
    rng, read = random.Random(0), 0
    for _ in range(3000):
        day = date.fromordinal(date(2000, 1, 1).toordinal() + rng.randrange(36500))
        form = (
            rng.choice(["", "", "%a "]) + rng.choice(forms) + rng.choice(["", "", " 18:30", " 6:30 PM", " 180", " x"])
        )
        text = day.strftime(form.format(rng.choice(["/", ".", "-", " ", ". "])))
        with suppress(ValueError):
            assert parse_when(text, True, "dmy") in (day, datetime.combine(day, time(18, 30))), text
            read += 1
    assert read > 1200


def test_a_date_that_contradicts_the_set_order_is_not_turned_round():
    with pytest.raises(ListError, match="is not a date"):
        parse_list("plate,until\nA 1,31/01/2027", layout=Layout(date_order="mdy"))


@pytest.mark.parametrize("text", ["Mo-Fr 7-11 Uhr", "Mo.-Fr. 7h-11h", "montags bis freitags von 7 Uhr bis 11.00 Uhr"])
def test_german_hours(text):
    assert parse_schedule(text) == parse_schedule("Mon-Fri 07:00-11:00")


def test_what_the_node_has_checked_is_taken_as_it_stands():
    rows = [("AB123CD ANNA", "Blocked", "", "", "", ""), ("SUMME", "", "", "", "", ""), ("REG", "", "", "", "", "")]
    assert list(map(cells_of, parse_kept(format_list(rows), "allow").entries)) == rows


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
        (CLEAN.replace("valid_until", "Frist"), r"line 2: column 3 \('Frist'\) is not understood"),
        (CLEAN.replace("schedule", "Active"), "'Mon-Fri 7-19' is not clearly yes or no"),
        (CLEAN.encode() + "A 1,Jörg".encode("cp1252"), "line 3: 'TÃ–L-A 1' has garbled letters"),
        (CLEAN.encode("utf-16")[:-1] + b"\0\x81", "not text in UTF-8, UTF-16 or Windows-1252"),
        (xlsx({"A": [["A 1"]]})[:-30], "the workbook is damaged"),
        (xlsx({"A": [["plate", "until"], ["A 1", "#N/A"]]}), "sheet 'A': line 2: '#N/A' is not a date"),
        ("plate,until\nA 1,27-01-31 00:00:00", "could be year-month-day or day-month-year"),
        ("plate,from\nA 1,never", "'never' is not a date"),
        ("plate,from,to\nA 1,07:00,", "needs both a start and an end"),
        ("plate,schedule,from,to\nA 1,Mon 7-9,07:00,11:00", "hours in two places"),
        ("plate\nB-MW 555 / 556", "not clearly one plate or several"),
        ("plate\nB-MW 555 AB123CD", "not clearly one plate or several"),
        ("AB123CD,B-MW 555", "could be a second plate or a name"),
        ("flat,plate\n#12,B-MW 555", "line 2: '#12' could be a number or a comment"),
        ("Anna;B-MW 555", "none is titled `plate`"),
        ("plate,from,until\nA 1,2027-02-01,2027-01-01", "line 2: the entry ends"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_what_is_wrong_or_ambiguous_is_named(data, message):
    with pytest.raises(ListError, match=message):
        parse_list(data)


def test_entries_that_collide_are_pointed_out():
    assert parse_list("B-MW 555\nBM-W 555").warnings[0].startswith("line 2: 'BM-W 555' and 'B-MW 555'")


def test_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ENTRIES", 2)
    with pytest.raises(ListError, match="more than 2 entries"):
        parse_list("A1\nA2\nA3")
    with pytest.raises(ListError, match="larger than 32 MiB"):
        parse_list(bytes(limits.MAX_BYTES + 1))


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
        assert parse_kept(format_list(map(cells_of, entries)), "allow").entries == entries
    assert parsed > 200
