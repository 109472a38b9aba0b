"""A real Mosquitto, and a client that listens to it."""

import getpass
import json
import subprocess
import threading

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from platecam_bench.rigs import free_port, listening, program, wait_for


class Mosquitto:
    """Listens without a login on `port`. `more` adds to its configuration."""

    def __init__(self, folder, more=""):
        self.port, self._process, self._clients = free_port(), None, []
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / f"mosquitto-{self.port}.conf"
        self._config.write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\npersistence true\npersistence_location {folder}/\n"
            f"max_queued_messages 0\nlistener {self.port} 127.0.0.1\nallow_anonymous true\n{more}\n"
        )
        self.start()

    def start(self):
        self._process = subprocess.Popen([program("mosquitto"), "-c", self._config], stderr=subprocess.DEVNULL)
        wait_for(lambda: listening(self.port), what="Mosquitto")

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def listen(self, topic="#", on_message=None):
        self._clients.append(Listener(self.port, topic, f"listener-{len(self._clients)}", on_message))
        return self._clients[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for listener in self._clients:
            listener.client.disconnect()
        self.stop()


class Listener:
    """Has a lasting session, so that it misses nothing while the broker restarts."""

    def __init__(self, port, topic, name, on_message):
        self.messages, subscribed = [], threading.Event()
        self.client = client = mqtt.Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.reconnect_delay_set(1, 1)
        client.on_connect = lambda *_: client.subscribe(topic, 1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, message: (on_message or self.messages.append)(message)
        client.connect("127.0.0.1", port)
        client.loop_start()
        assert subscribed.wait(30)

    def publish(self, topic, payload, retain=False):
        wait_for(self.client.is_connected)
        self.client.publish(topic, payload, 1, retain).wait_for_publish(30)

    def payloads(self, topic):
        return [message.payload for message in list(self.messages) if mqtt.topic_matches_sub(topic, message.topic)]

    def objects(self, topic):
        return [json.loads(payload) for payload in self.payloads(topic)]
