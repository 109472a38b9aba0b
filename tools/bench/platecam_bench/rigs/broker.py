"""A real Mosquitto, and a client that listens to it."""

import getpass
import json
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from platecam_bench.programs import tool
from platecam_bench.rigs import Server, free_port, listening, wait_for

OnMessage = Callable[[mqtt.MQTTMessage], None]


class Mosquitto(Server):
    """Listens without a login on `port`. `more` adds to its configuration."""

    def __init__(self, folder: Path, more: str = "") -> None:
        self.port, self._clients = free_port(), list[Listener]()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / f"mosquitto-{self.port}.conf"
        self._config.write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\npersistence true\npersistence_location {folder}/\n"
            f"max_queued_messages 0\nlistener {self.port} 127.0.0.1\nallow_anonymous true\n{more}\n"
        )
        self.start()

    def start(self) -> None:
        self._process = subprocess.Popen([tool("mosquitto"), "-c", self._config], stderr=subprocess.DEVNULL)
        wait_for(lambda: listening(self.port), what="Mosquitto")

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def listen(self, topic: str = "#", on_message: OnMessage | None = None) -> "Listener":
        self._clients.append(Listener(self.port, topic, f"listener-{len(self._clients)}", on_message))
        return self._clients[-1]

    def __exit__(self, *_: object) -> None:
        for listener in self._clients:
            listener.client.disconnect()
        self.stop()


class Listener:
    """Has a lasting session, so that it misses nothing while the broker restarts."""

    def __init__(self, port: int, topic: str, name: str, on_message: OnMessage | None) -> None:
        self.messages, subscribed = list[mqtt.MQTTMessage](), threading.Event()
        client: Any = mqtt.Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        self.client: mqtt.Client = client
        client.reconnect_delay_set(1, 1)
        client.on_connect = lambda *_: client.subscribe(topic, 1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, message: (on_message or self.messages.append)(message)
        client.connect("127.0.0.1", port)
        client.loop_start()
        wait_for(subscribed.is_set, what="the subscription")

    def publish(self, topic: str, payload: bytes | str, retain: bool = False) -> None:
        wait_for(self.client.is_connected)
        self.client.publish(topic, payload, 1, retain).wait_for_publish(30)

    def payloads(self, topic: str) -> list[bytes]:
        return [bytes(each.payload) for each in list(self.messages) if mqtt.topic_matches_sub(topic, each.topic)]

    def objects(self, topic: str) -> list[Any]:
        return [json.loads(payload) for payload in self.payloads(topic)]
