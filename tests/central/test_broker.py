"""The node behind a real Mosquitto, with the TLS and access rules of deploy/central."""

import queue
from contextlib import ExitStack

import pytest
from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from central.rig import HandCamera, ok
from platecam.core import protocol
from platecam_bench.rigs import wait_for


class Client:
    """Logs in at the broker, and does as it is told."""

    def __init__(self, broker, name, password):
        self.answers, self.messages, self.ended = queue.Queue(), queue.Queue(), []
        self._client = client = mqtt.Client(
            CallbackAPIVersion.VERSION2, protocol=mqtt.MQTTv5, reconnect_on_failure=False
        )
        client.username_pw_set(name, password)
        client.tls_set(str(broker.authority))
        client.on_connect = client.on_publish = client.on_subscribe = lambda *args: self.answers.put(args[3])
        client.on_message = lambda _, __, message: self.messages.put(message)
        client.on_disconnect = lambda *_: self.ended.append(True)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        self.admitted = not self.answers.get(timeout=30).is_failure

    def subscribe(self, topic):
        self._client.subscribe(topic)
        self.answers.get(timeout=30)

    def publish(self, topic, payload):
        """Whether the broker took it."""
        self._client.publish(topic, payload, 1)
        return not self.answers.get(timeout=30).is_failure

    def send(self, camera, body):
        topic = protocol.up_topic(camera.name)
        return self.publish(topic, protocol.seal(protocol.seal_key(camera.token), topic, body))

    def next_downlink(self, camera):
        message = self.messages.get(timeout=30)
        assert message.topic == protocol.down_topic(camera.name)
        return protocol.decode_downlink(
            protocol.unseal(protocol.seal_key(camera.token), message.topic, message.payload)
        )

    def close(self):
        self._client.disconnect()


@pytest.fixture
def connect(fleet):
    with ExitStack() as stack:

        def connect(name, password):
            client = Client(fleet[1], name, password)
            stack.callback(client.close)
            return client

        yield connect


def test_the_broker_admits_enrolled_cameras_to_their_own_topics_only(fleet, connect):
    site, broker = fleet
    north, south = site.camera(), site.camera("south")
    broker.reload()
    assert not any(connect(*login).admitted for login in ((None, None), ("north", "guess"), ("south", north.token)))

    client, neighbour = connect("north", north.token), connect("south", south.token)
    client.subscribe("#")
    neighbour.subscribe("platecam/south/down")
    for topic in ("platecam/south/up", "platecam/south/link", "platecam/south/down", "platecam/north/down"):
        assert not client.publish(topic, b"x")
    for sender, camera in ((neighbour, south), (client, north)):  # north hears nothing of the first exchange
        record = camera.event("plate", f"{camera.name.upper()} 1")
        assert sender.send(camera, camera.uplink(record))
        assert sender.next_downlink(camera).acks == [record.event["id"]]
    assert site.plates() == ["NORTH 1", "SOUTH 1"]


def test_the_node_takes_only_what_the_topics_camera_sealed(fleet, connect):
    site, broker = fleet
    old, south = site.camera(), site.camera("south")
    broker.reload()
    client = connect("north", old.token)
    client.subscribe("platecam/north/down")
    new = HandCamera(site, "north", ok(site.admin.post("/cameras/north/token"))["token"])

    # The broker has not read its passwords again, so it passes all of these on.
    assert client.send(old, old.uplink(old.event("plate", "OLD 1")))
    assert client.publish("platecam/north/up", new.uplink(new.event("plate", "BARE 1")))
    for body in (south.uplink(south.event("plate", "OTHER 1")), b"{", bytes(protocol.MAX_UPLINK_BYTES + 1)):
        assert client.send(new, body)
    assert client.send(new, new.uplink(record := new.event("plate", "NEW 1")))
    assert client.next_downlink(new).acks == [record.event["id"]]
    assert site.plates() == ["NEW 1"]

    broker.reload()
    wait_for(lambda: client.ended, what="the broker to drop the old login")
    assert not connect("north", old.token).admitted and connect("north", new.token).admitted
    ok(site.admin.delete("/cameras/north/token"))
    broker.reload()
    assert not connect("north", new.token).admitted


def test_a_missing_broker_is_an_alert(fleet):
    site, broker = fleet
    broker.stop()
    [alert] = wait_for(lambda: site.get("/alerts"))
    assert alert["camera"] is None and "s3cret" not in alert["message"]
    broker.start()
    wait_for(lambda: not site.get("/alerts"))
