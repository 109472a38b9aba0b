"""The central node's side of the protocol, and no more, over either transport."""

import queue
import time
from typing import Any

from paho.mqtt.client import MQTTMessage

from platecam.core import protocol
from platecam.core.protocol import Downlink
from platecam_bench.rigs import wait_for
from platecam_bench.rigs.broker import Mosquitto
from platecam_bench.rigs.web import Answer, Receiver, Request

TOKEN = "s3cret-token"


class Node:
    def __init__(self) -> None:
        self.acknowledging, self.rejecting = True, False
        self.records: list[protocol.Record] = []
        self.results: dict[str, protocol.Result] = {}
        self.views: list[protocol.View] = []
        self.heartbeats: list[protocol.Heartbeat] = []
        self.status: Any = None  # until the camera's first message
        self.status_at = 0.0

    def push(self, downlink: Downlink) -> None:
        raise NotImplementedError

    def take(self, data: bytes) -> Downlink:
        uplink = protocol.decode_uplink(data)
        self.status_at, self.status = time.monotonic(), uplink.status
        self.records += uplink.events
        self.results |= {result.command: result for result in uplink.results}
        self.views += filter(None, [uplink.view])
        self.heartbeats += filter(None, [uplink.heartbeat])
        ids = [record.event["id"] for record in uplink.events] if self.acknowledging else []
        return protocol.downlink(rejected=dict.fromkeys(ids, "no")) if self.rejecting else protocol.downlink(ids)

    @property
    def ids(self) -> list[str]:
        return [record.event["id"] for record in list(self.records)]

    def order(self, command: protocol.Command) -> protocol.Result:
        """Send a command, and return its result."""
        self.results.pop(command.id, None)
        self.push(protocol.downlink(commands=[command]))
        return wait_for(lambda: self.results.get(command.id), what=f"the result of {command}")

    def opening(self, name: str, valid_s: float = 14) -> protocol.Command:
        age_s = time.monotonic() - self.status_at
        return protocol.open_command(name, self.status, age_s, "porter", valid_s=valid_s)


class HttpNode(Node):
    def __init__(self) -> None:
        super().__init__()
        self._waiting = queue.Queue[Downlink]()
        self.server = Receiver(self._answer)
        self.url = self.server.url

    def _answer(self, request: Request) -> Answer:
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401
        downlink = self.take(request.body)
        if request.path == protocol.POLL_PATH:
            session = self.status.session
            deadline = time.monotonic() + 2
            while self._waiting.empty() and time.monotonic() < deadline:
                time.sleep(0.01)
            if session == self.status.session and not self._waiting.empty():
                downlink = self._waiting.get()
        return 200, protocol.encode(downlink)

    def push(self, downlink: Downlink) -> None:
        self._waiting.put(downlink)


class MqttNode(Node):
    def __init__(self, broker: Mosquitto, camera: str) -> None:
        super().__init__()
        self.url, self._key = broker.url, protocol.seal_key(TOKEN)
        self.down = protocol.down_topic(camera)
        self.listener = broker.listen(protocol.up_topic(camera), self._received)

    def _received(self, message: MQTTMessage) -> None:
        downlink = self.take(protocol.unseal(self._key, message.topic, bytes(message.payload)))
        if downlink.acks or downlink.rejected:
            self.push(downlink)

    def push(self, downlink: Downlink, retain: bool = False) -> None:
        self.listener.client.publish(
            self.down, protocol.seal(self._key, self.down, protocol.encode(downlink)), 0, retain
        )
