"""Simulated cameras. Like a real one, each keeps an event until it is acknowledged, and sends it again until then."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from random import Random

import cv2
import numpy as np

from platecam.core import protocol
from platecam.core.events import new_event, timestamp
from platecam.core.ids import new_id
from platecam.core.protocol import Downlink, Heartbeat, Record, SetLists, Status, Uplink
from platecam.report.links.central import ACK_S, POLL_RETRY_S, CentralLink
from platecam_bench.central.history import random_plate
from platecam_bench.central.links import LOST, HttpLink, MqttLink
from platecam_train.synth import clip

HEARTBEAT_S = 10.0
DECISION_S = 0.2  # after the reading


@dataclass(slots=True)
class Ledger:
    """What the cameras did, with the times on the wall clock, which a browser shares."""

    events: dict[str, float] = field(default_factory=dict)  # by id: when it happened
    acknowledged: dict[str, float] = field(default_factory=dict)
    plates: dict[str, float] = field(default_factory=dict)  # each visit has another: when it began
    lists: dict[str, float] = field(default_factory=dict)  # by camera: when it last got new lists
    sent: int = 0  # repeats included


class Camera:
    def __init__(self, name: str, token: str, pictures: tuple[bytes, bytes], ledger: Ledger) -> None:
        self._name, self._token, self._pictures, self._ledger = name, token, pictures, ledger
        self._status, self._rng = Status(new_id(), 0), Random(name)
        self._outbox: dict[str, Record] = {}
        self._stirred = asyncio.Event()  # by a new event or an acknowledgement
        self._next_beat = 0.0

    async def drive(self, events_a_second: float) -> None:
        """Cars come at random. Each makes a reading and a decision, both with pictures."""
        due, ledger = time.time(), self._ledger
        while True:
            due += self._rng.expovariate(events_a_second / 2)
            await asyncio.sleep(due - time.time())
            while (plate := random_plate(self._rng)) in ledger.plates:
                pass
            seen = {"visit": new_id(), "text": plate.replace(" ", ""), "spaced": plate, "confidence": 0.99}
            ledger.plates[plate] = due
            self._add("plate", due, **seen)
            decide = partial(self._add, "gate", due + DECISION_S, **seen, action="open", reason="allowed")
            asyncio.get_running_loop().call_later(due + DECISION_S - time.time(), decide)

    async def over_http(self, url: str) -> None:
        await asyncio.gather(self._report(HttpLink(url, protocol.REPORT_PATH, self._token)), self._poll(url))

    async def over_mqtt(self, url: str) -> None:
        link = MqttLink(url, self._name, self._token, self._receive)
        try:
            while True:
                records, body = await self._next_uplink()
                link.send(body)
                with suppress(TimeoutError):
                    async with asyncio.timeout(ACK_S):
                        while any(record.event["id"] in self._outbox for record in records):
                            await self._stir()
        finally:
            link.close()

    def _add(self, kind: str, wall: float, **fields: object) -> None:
        event = new_event(kind, self._name, wall, size=(352, 288), box=(120, 200, 90, 21), direction="down", **fields)
        self._outbox[event["id"]] = Record(event, *self._pictures)
        self._ledger.events[event["id"]] = wall
        self._stirred.set()

    async def _stir(self) -> None:
        self._stirred.clear()
        await self._stirred.wait()

    async def _next_uplink(self) -> tuple[list[Record], bytes]:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._next_beat - time.time()):
                while not self._outbox:
                    await self._stir()
        records, heartbeat = list(islice(self._outbox.values(), CentralLink.batch)), None
        if (now := time.time()) >= self._next_beat:
            self._next_beat = now + HEARTBEAT_S * (1 if self._next_beat else self._rng.random())
            heartbeat = Heartbeat(time=timestamp(now), fps=25, backlog=len(self._outbox))
        self._ledger.sent += len(records)
        uplink = Uplink(camera=self._name, status=self._status, events=records, heartbeat=heartbeat)
        return records, protocol.encode(uplink)

    async def _report(self, link: HttpLink) -> None:
        while True:
            _, body = await self._next_uplink()
            await self._exchange(link, body)

    async def _poll(self, url: str) -> None:
        link = HttpLink(url, protocol.POLL_PATH, self._token)
        while True:
            await self._exchange(link, protocol.encode(Uplink(camera=self._name, status=self._status)))

    async def _exchange(self, link: HttpLink, body: bytes) -> None:
        try:
            self._receive(await link.exchange(body))
        except LOST:
            await asyncio.sleep(POLL_RETRY_S)

    def _receive(self, downlink: Downlink) -> None:
        for event_id in downlink.acks:
            if self._outbox.pop(event_id, None):
                self._ledger.acknowledged[event_id] = time.time()
        for command in map(protocol.decode_command, downlink.commands):
            if isinstance(command, SetLists):
                self._status.lists_version = command.lists_version
                self._ledger.lists[self._name] = time.time()
        self._stirred.set()


def rendered_pictures(width: int) -> tuple[bytes, bytes]:
    """A scene of that width, and its plate."""
    scene = clip.place_car(clip.draw_lane(), clip.draw_car("W 1518 B", Random(0)), 176, 200, 0.42)
    scale = width / scene.shape[1]
    scene = clip.expose(cv2.resize(scene, None, fx=scale, fy=scale), np.random.default_rng(0))
    plate = scene[int(180 * scale) : int(220 * scale), int(116 * scale) : int(236 * scale)]
    scene_jpeg = cv2.imencode(".jpg", scene, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return scene_jpeg.tobytes(), cv2.imencode(".jpg", plate)[1].tobytes()
