"""The outbox: order, acknowledgement, limits, retention and a failing disk."""

import os
import sqlite3
import time

import pytest

from platecam.config import Retention
from platecam.events import new_event
from platecam.health import Health
from platecam.outbox import outbox as outbox_module
from platecam.outbox.outbox import Outbox
from platecam.outbox.store import Store
from platecam.protocol import Record

DAY = 86400


class Rig:
    def __init__(self, folder, monkeypatch):
        self.path, self.said = folder / "outbox.sqlite", []
        self.passed = self.stepped = 0.0
        monkeypatch.setattr(outbox_module, "time", self)

    def time(self):
        return time.time() + self.passed + self.stepped

    def monotonic(self):
        return time.monotonic() + self.passed

    def open(self, links=("a",), **retention):
        health = Health(lambda subject, state, detail: self.said.append(state))
        self.outbox = Outbox(self.path, links, Retention(**retention), health)
        return self.outbox

    def add(self, count=1, picture_bytes=0, text="BMW555"):
        records = [
            Record(new_event("plate", "north", 2e9, text=text), os.urandom(picture_bytes) or None) for _ in range(count)
        ]
        for record in records:
            self.outbox.add(record)
        return records

    def drain(self, link="a"):
        records = []
        while batch := self.outbox.pending(link, 32):
            records += batch
            self.outbox.acknowledge(link, [record.event["id"] for record in batch])
        return records

    def fill_disk(self):
        """SQLite's own limit gives the error of a full disk; the soak fills a real one."""
        self.outbox.tidy()
        self.outbox._disk._db.execute("PRAGMA max_page_count = 1").fetchall()


@pytest.fixture
def rig(tmp_path, monkeypatch):
    return Rig(tmp_path, monkeypatch)


def test_events_outlive_a_restart_and_stay_until_every_link_has_them(rig):
    rig.open(["a", "b"])
    records = rig.add(5, 1000)
    assert rig.drain("a") == records
    rig.open(["a", "b"]).tidy()
    assert rig.outbox.backlog == 5
    assert (rig.drain("a"), rig.drain("b")) == ([], records)
    assert rig.open(["new"]).pending("new", 9) == []
    assert rig.path.stat().st_mode & 0o077 == 0


def test_a_renamed_link_is_owed_what_the_old_one_was(rig):
    rig.open(["old"])
    records = rig.add(3)
    rig.open(["a"])
    assert rig.drain() == records


def test_a_full_outbox_sheds_the_oldest_pictures_first_and_says_so(rig):
    rig.open(outbox_mib=0.5)
    records = rig.add(40, 50_000)
    kept = rig.drain()
    assert [record.event for record in kept] == [record.event for record in records]
    pictures = [bool(record.scene) for record in kept]
    assert pictures == sorted(pictures) and 5 < sum(pictures) < 11
    rig.passed += 60
    rig.outbox.tidy()
    assert rig.said == ["shedding_pictures", "ok"]


def test_only_with_no_picture_left_do_the_oldest_events_go(rig):
    rig.open(outbox_mib=0.25)
    records = rig.add(2, 50_000) + rig.add(100, text="X" * 3000)
    kept = rig.drain()
    assert kept == records[-len(kept) :] and len(kept) < 100
    assert rig.said == ["shedding_pictures", "dropping_events"]
    assert rig.path.stat().st_size < 400_000


def test_a_full_disk_sheds_pictures_then_holds_events_in_memory_and_loses_none(rig):
    rig.open()
    records = rig.add(4, 50_000)
    rig.fill_disk()
    records += rig.add(5, 50_000) + rig.add(120, text="X" * 3000)
    assert rig.said == ["shedding_pictures", "disk_error"]
    assert [record.event for record in rig.drain()] == [record.event for record in records]


@pytest.mark.parametrize("full", [False, True])
def test_several_events_added_at_once_keep_their_order_also_on_a_full_disk(rig, full):
    rig.open()
    if full:
        rig.fill_disk()
    records = [Record(new_event("plate", "north", 2e9, text="X" * 3000)) for _ in range(120)]
    rig.outbox.add(*records)
    assert (rig.drain(), "disk_error" in rig.said) == (records, full)


def test_what_waited_in_memory_is_stored_when_the_disk_has_room_again(rig):
    rig.open()
    rig.fill_disk()
    records = rig.add(100, text="X" * 3000)
    assert "disk_error" in rig.said
    rig.outbox._disk._db.execute("PRAGMA max_page_count = 100000").fetchall()
    rig.outbox.tidy()
    rig.open()
    assert rig.drain() == records


def test_on_a_disk_gone_read_only_nothing_is_sent_over_and_over(rig):
    rig.open()
    records = rig.add(3)
    rig.outbox._disk._db.execute("PRAGMA query_only = ON")
    records += rig.add(3, 1000)
    assert rig.drain() == records
    assert rig.said == ["disk_error"]


def test_a_damaged_file_is_set_aside(rig):
    rig.path.write_bytes(b"not a database" * 1000)
    rig.open()
    records = rig.add(2)
    rig.outbox.close()
    rig.open()
    assert sorted(rig.drain(), key=str) == sorted(records, key=str)
    assert rig.said == ["damaged"]
    assert rig.path.with_suffix(".damaged").exists()
    rig.passed = 3 * DAY
    rig.outbox.tidy()
    assert not rig.path.with_suffix(".damaged").exists()


def test_a_newer_format_is_left_alone(rig):
    sqlite3.connect(rig.path).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(sqlite3.Error, match="newer release"):
        Store(rig.path, [])
    rig.open()
    assert rig.add() == rig.drain()
    assert rig.said == ["disk_error"]


def test_pictures_then_plates_expire_and_leave_no_trace_in_the_files(rig):
    rig.open()
    (record,) = rig.add(1, 5000, "SECRET77")
    rig.passed = 2 * DAY + 5
    rig.outbox.tidy()
    assert rig.outbox.pending("a", 9) == [Record(record.event)]
    rig.passed = 7 * DAY + 5
    rig.outbox.tidy()
    assert rig.drain() == [] and rig.said == ["expired"]
    left = b"".join(path.read_bytes() for path in rig.path.parent.iterdir())
    assert b"SECRET77" not in left and record.scene[2000:2020] not in left


@pytest.mark.parametrize("restart", [False, True])
def test_setting_the_clock_expires_nothing(rig, restart):
    rig.stepped = -time.time() + 100
    rig.open()
    records = rig.add(2, 1000)
    rig.stepped = 0
    if restart:
        rig.open()
    rig.outbox.tidy()
    rig.stepped = 30 * DAY
    if not restart:
        rig.outbox.tidy()
    assert rig.drain() == records
