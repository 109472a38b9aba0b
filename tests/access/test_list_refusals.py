"""Lists that say no: a row that shuts a car out is understood, or stops the file."""

import random
from datetime import UTC, datetime

import pytest

from platecam.access.listfile import Layout, ListError, parse_list, without_cells
from platecam.access.lists import Lists, make_index
from platecam.camera.remote import RemoteControl
from platecam.core import protocol
from rigs.scripted import reading
from rigs.workbooks import xls

MONDAY_NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)
HIKVISION = 'No.,Plate No.,"Group(0 black list, 1 white list)"\n1,AB123CD,0\n2,EF456GH,1\n'
HIKVISION_DATED = [
    [
        "No.",
        "Plate No.",
        "Group(0 BlockList, 1 AllowList)",
        "Effective Start Date (Format: YYYY-MM-DD, e.g., 2017-12-07)",
        "Effective End Date (Format: YYYY-MM-DD, e.g., 2017-12-07)",
        "Card ID ",
    ],
    [1, "AB123CD", 0, "2020-01-01", "2020-12-31", ""],
    [2, "EF456GH", 1, "2020-01-01", "2030-12-31", "1234567890"],
]
DAHUA = (
    "BeginTime,CancelTime,MasterOfCar,PlateColor,PlateNumber,PlateType,VehicleColor,VehicleType\n"
    "2020-01-01 00:00:00,{},Al,Black,AB123CD,{},Black,1\n"
    "2020-01-01 00:00:00,2037-12-31 23:59:59,Bo,4,EF456GH,white,A,2\n"
)


def reasons(data, **columns):
    parsed, lists = parse_list(data, "allow", Layout(columns)), Lists()
    lists.replace("file", {"allow": [make_index(parsed.entries)], "block": [make_index(parsed.blocks)]})
    return [lists.judge(reading(text), MONDAY_NOON).reason for text in ("AB123CD", "EF456GH")]


def table(titles, shut_out, let_in):
    return f"Plate,{titles}\nAB123CD,{shut_out}\nEF456GH,{let_in}\n"


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (HIKVISION, "blocked"),
        (HIKVISION.replace("0 black list, 1 white list", "0 block list, 1 allow list"), "blocked"),
        (table("Type(0-allowlist; 1-blocklist)", 1, 0), "blocked"),
        (xls({"sheet1": HIKVISION_DATED}), "blocked"),
        (DAHUA.format("2037-12-31 23:59:59", "black"), "blocked"),
        (DAHUA.format("2020-12-31 23:59:59", "white"), "expired"),
        (table("List", "Blacklist", "Whitelist"), "blocked"),
        (table("Whatever", "DENY", "Staff"), "blocked"),
        (table("Access", "No", "Yes"), "blocked"),
        (table("Access", "", "x"), "not_listed"),
        (table("Banned", "yes", ""), "blocked"),
        (table("Gesperrt?", "WAHR", "FALSCH"), "blocked"),
        (table("Active", 0, 1), "not_listed"),
        (table("Status", "gekündigt", "aktiv"), "not_listed"),
        (table("Bemerkung", "Hausverbot", "seit 01.02.2020"), "blocked"),
        (table("Banned,Until", "yes,2020-01-31", "no,"), "blocked"),
        (table("Lease end", "31-Jan-20", "never"), "expired"),
        ("Kennzeichen;Gekündigt zum\nAB123CD;31-Jan-20\nEF456GH;\n", "expired"),
        (table("bis,Gekündigt zum", "unbefristet,31.01.20", "31.12.99,"), "expired"),
        ("Kennzeichen;Mietbeginn;bis\nAB123CD;01.03.2031;\nEF456GH;01.03.2021;\n", "not_yet_valid"),
        (table("Time from,Time to", "07:00,11:00", "11:00,13:00"), "outside_schedule"),
        (table("Days,Start time,End time", "Sat,7:00,19:00", "Mon,7:00,19:00"), "outside_schedule"),
        *(
            (f"Plate,Name\nEF456GH,Bo\n\n{title}\n{header}AB123CD,Al\n", "blocked")
            for title in ("Blocked", "GESPERRTE FAHRZEUGE:", "# Black list", "Banned since 2026", "Do not admit,")
            for header in ("", "Plate,Reason\n")
        ),
        ("Plate,Name\nEF456GH,Bo\nBlocked\nas of May\nNo.,Driver,Kennzeichen\n1,Al,AB123CD\n", "blocked"),
        ("Plate,Name\nEF456GH,Bo\nBlocked plates,Reason\nAB123CD,theft\n", "blocked"),
        ("Blocked\nPlate\nAB123CD\nAllowed\nPlate\nEF456GH\n", "blocked"),
        ("EF456GH\nBlocked\nAB123CD\n", "blocked"),
        ("EF456GH\nBlocked\nPlate,Name\nAB123CD,Al\n", "blocked"),
        ("Plate\nEF456GH\nFormer tenants\nAB123CD\n", "not_listed"),
        ("AB123CD,blocked\nEF456GH,Bo\n", "blocked"),
        ("AB123CD (gesperrt)\nEF456GH\n", "blocked"),
    ],
    ids=lambda value: "workbook" if isinstance(value, bytes) else None,
)
def test_a_refusal_is_understood(data, reason):
    assert reasons(data) == [reason, "allowed"]


@pytest.mark.parametrize(
    "cell",
    ["2020-01-31", "31.1.20", "31-Jan-20", "Jan 2020", "01/2020", "20200131", "07:00", "7-11 Uhr", "7am", "Mo-Fr"]
    + ["no", "Ja", "FALSE", "x", "0", "banned for theft", "bitte nicht öffnen", "has moved out"],
)
def test_an_unknown_column_is_judged_by_its_cells(cell):
    text = table("Xyz", cell, "")
    with pytest.raises(ListError, match=r"column 2 \('Xyz'\) is not understood"):
        parse_list(text)
    assert reasons(text, xyz="ignore") == ["allowed", "allowed"]
    assert len(parse_list(text, "block").entries) == 2


@pytest.mark.parametrize(
    "text",
    [
        table("Status", "3", ""),
        table("Blocked until", "2031-01-01", ""),
        table("Valid for", "30", ""),
        table("List", "0", "2"),
        table("Note", "blocked by the caretaker", ""),
        "AB123CD,2020-01-31\n",
        "AB123CD,Al,no\n",
        "AB123CD,12-31-2098,Al\n",
        "AB123CD bis 31.01.2020\n",
        "Cars that were banned by the board\nPlate\nAB123CD\n",
        "Blocked\nPlate\nEF456GH\nUpper deck\nPlate\nAB123CD\n",
        "Name,Plate\nBo,EF456GH\nBlocked\nAB123CD,theft\n",
        "Plate\nEF456GH\nTroublemakers\nPlate\nAB123CD\n",
        "EF456GH\nZakazane\nAB123CD\n",
        table("Xyz", "black", "white"),
        "Allowed,Blocked\nEF456GH,AB123CD\n",
        "Plate,Blocked plates\nEF456GH,AB123CD\n",
    ],
)
def test_what_may_be_a_refusal_stops_the_file(text):
    with pytest.raises(ListError):
        parse_list(text)


@pytest.mark.parametrize(
    "text",
    [
        table("Flat,Make,Colour,Phone", "1/2/14,Audi,black,01-23-4567", "0,VW,white,+49 171 2020-01"),
        table("Floor,Country,Block,Birthday,Created", "0,NO,A,1.2.1980,2020-01-01", "1,D,B,,"),
        table("Xyz", "12b", "0171/1234567"),
        table("Group,Note", "Staff,disabled bay", "Block B,ask on 2027-01-31 at 7:00"),
        "Block A\nPlate\nAB123CD\nVisitors\nPlate\nEF456GH\n",
        "North garage\nAB123CD\nSouth garage\nEF456GH\n",
        "Allow list and block list\n# blocked cars are in another file\nPlate\nAB123CD\nEF456GH\n",
        "AB123CD,09-29-2023,car 1\nEF456GH,,\n",
    ],
)
def test_harmless_columns_and_titles_load(text):
    assert reasons(text) == ["allowed", "allowed"]


def test_columns_can_be_mapped():
    assert reasons(table("Paid", "no", "yes"), Paid="active") == ["not_listed", "allowed"]
    assert reasons("Wagen;Rot\nAB123CD;x\nEF456GH;\n", Wagen="plate", Rot="blocked") == ["blocked", "allowed"]
    numbers = {"1": "name", "2": "plate", "3": "valid_until"}
    assert reasons("Al,AB123CD,2020-01-31\nBo,EF456GH,\n", **numbers) == ["expired", "allowed"]
    assert parse_list("A 1", layout=Layout({"Paid": "active"})).warnings == ["no column is titled 'Paid'"]


@pytest.mark.parametrize(
    ("text", "until"),
    [
        (HIKVISION, None),
        (table("Access", "No", "Yes"), None),
        ("Allowed\nEF456GH\nBlocked\nAB123CD\n", None),
        ("Plate,Active\nAB123CD,no\n", None),
        ("Plate,Lease end\nAB123CD,31-Jan-20\n", None),
        ("Plate,Blocked until\nAB123CD,2031-01-31\n", "2031-01-31"),
        ("Block list\nPlate,Until\nAB123CD,2031-01-31\n", "2031-01-31"),
    ],
)
def test_a_block_list_blocks_all_but_the_rows_that_it_marks_as_allowed(text, until):
    [entry] = parse_list(text, "block").entries
    assert (entry.plate, str(entry.valid_until)) == ("AB123CD", str(until))


def test_a_blocked_row_from_the_node_is_a_block():
    lists = Lists()
    command = protocol.SetLists(id="a", lists_version="1", replaces=None, allow=[HIKVISION, "AB123CD"], block=[])
    [raw] = protocol.decode_downlink(protocol.encode(protocol.downlink(commands=[command]))).commands
    RemoteControl(lists, None, None).obey(raw)
    assert lists.judge(reading("AB123CD"), None).reason == "blocked"


def test_no_arrangement_of_a_table_opens_for_its_refused_row():
    refusals = [("Access", "no", "yes"), ("List", "black list", ""), ("Ende", "31.01.20", ""), ("Xyz", "nein", "")]
    others = [("Flat", "1", "2"), ("Mieter", "Jörg", "Bo"), ("Make", "VW", ""), ("Note", "", "new"), ("", "", "")]
    rng, loaded = random.Random(0), 0
    for _ in range(400):
        columns = [("Plate", "AB123CD", "EF456GH"), rng.choice(refusals), *rng.sample(others, rng.randint(0, 4))]
        rng.shuffle(columns)
        delimiter, case = rng.choice(",;\t|"), rng.choice([str, str.upper, str.lower])
        header, *body = (case(delimiter.join(row)) for row in zip(*columns, strict=True))
        rng.shuffle(body)
        lines = [*rng.sample(["Garage North", "", "# a comment"], rng.randint(0, 3)), header, *body]
        try:
            found = reasons(rng.choice(["\n", "\r\n"]).join(lines).encode(rng.choice(["utf-8", "cp1252", "utf-16"])))
        except ListError as error:
            assert "xyz" in str(error).lower()
            continue
        loaded += 1
        assert found[0] != "allowed" == found[1], lines
    assert loaded > 250


def test_no_message_for_a_log_holds_a_cell():
    cells = ["QQ123QQ", "Q-Q 123QQ", "O'Qq", 'Qq "Qq" d\'Qq', "QQ123QQ Qqqq", "QQ*", "Qq banned", "#12", "", "", "no"]
    cells += ["plate", "until", "schedule", "card", "status", "Blocked", "1/2/27 Qq", "Mon Qq", "7-9 Qq"]
    rng, said = random.Random(0), set()
    for _ in range(3000):
        width = rng.randint(1, 3)
        lines = [",".join(rng.choices(cells, k=width)) for _ in range(rng.randint(1, 4))]
        try:
            said.update(parse_list("\n".join(lines), rng.choice(["allow", "block"])).warnings)
        except ListError as error:
            said.add(str(error))
    assert sum("qq" in message.lower() for message in said) > 100
    assert not [message for message in said if "qq" in without_cells(message).lower()]
