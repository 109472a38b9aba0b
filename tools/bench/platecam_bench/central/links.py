"""The simulated cameras' connections. They share one thread, and must cost far less than the node that they load."""

import asyncio
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from platecam.core import protocol

LOST = (OSError, EOFError)


class HttpLink:
    """One kept-alive connection, on bare streams: httpx spends more on a request than the node does."""

    def __init__(self, url: str, path: str, token: str) -> None:
        self._address = urlsplit(url)
        self._head = f"POST {path} HTTP/1.1\r\nHost: node\r\nAuthorization: Bearer {token}\r\nContent-Length: ".encode()
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def exchange(self, body: bytes) -> protocol.Downlink:
        """Raises one of LOST."""
        streams, self._streams = self._streams, None
        reader, writer = streams or await asyncio.open_connection(self._address.hostname, self._address.port)
        try:
            writer.write(b"%s%d\r\n\r\n%s" % (self._head, len(body), body))
            head = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            if not head.startswith(b"HTTP/1.1 200"):
                raise ConnectionError(answer)
        except BaseException:
            writer.close()
            raise
        self._streams = reader, writer
        return protocol.decode_downlink(answer)


class MqttLink:
    def __init__(self, url: str, camera: str, token: str, receive: Callable[[protocol.Downlink], None]) -> None:
        self._key, self._up, down = protocol.seal_key(token), protocol.up_topic(camera), protocol.down_topic(camera)
        self._client = client = mqtt.Client(CallbackAPIVersion.VERSION2, f"bench-{camera}", protocol=mqtt.MQTTv5)
        loop: Any = asyncio.get_running_loop()
        address = urlsplit(url)

        def on_message(client: Any, data: Any, message: mqtt.MQTTMessage) -> None:
            receive(protocol.decode_downlink(protocol.unseal(self._key, down, bytes(message.payload))))

        client.username_pw_set(camera, token)
        client.on_message = on_message
        client.on_socket_open = lambda client, data, socket: loop.add_reader(socket, client.loop_read)
        client.on_socket_close = lambda client, data, socket: loop.remove_reader(socket)
        client.on_socket_register_write = lambda client, data, socket: loop.add_writer(socket, client.loop_write)
        client.on_socket_unregister_write = lambda client, data, socket: loop.remove_writer(socket)
        client.connect(address.hostname or "", address.port or 1883, keepalive=600)
        client.subscribe(down)

    def send(self, body: bytes) -> None:
        self._client.publish(self._up, protocol.seal(self._key, self._up, body), 1)

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_write()
