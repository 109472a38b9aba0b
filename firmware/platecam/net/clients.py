"""Makes HTTP and MQTT clients, so that a camera loads httpx or paho only if one of its links or its relay needs it."""

from typing import TYPE_CHECKING

from platecam.core.config import Endpoint

if TYPE_CHECKING:
    from platecam.net.broker import Broker
    from platecam.net.web import Web

UNDELIVERED_MS = 10_000  # the kernel then drops the connection, rather than deliver its bytes minutes later


def http_client(endpoint: Endpoint, headers: dict[str, str], keep_alive: bool = True) -> "Web":
    from platecam.net.web import Web

    return Web(endpoint, headers, keep_alive)


def mqtt_client(
    endpoint: Endpoint,
    client_id: str,
    username: str | None,
    password: str | None,
    protocol: str = "5",
    undelivered_ms: int = UNDELIVERED_MS,
) -> "Broker":
    from platecam.net.broker import Broker

    return Broker(endpoint, client_id, username, password, protocol, undelivered_ms)
