"""Makes the links that a configuration names, importing only the libraries they need."""

from collections.abc import Callable
from contextlib import suppress

from platecam.camera.remote import RemoteControl
from platecam.core.clock import Clock
from platecam.core.config import Config
from platecam.core.errors import PlatecamError
from platecam.core.health import Health
from platecam.report.links.delivery import Link
from platecam.runtime.threads import ThreadGroup

OpenGate = Callable[[str, str], None]  # by whom, and the command's id; raises PlatecamError to refuse


def make_link(
    name: str, config: Config, remote: RemoteControl, health: Health, threads: ThreadGroup, open_gate: OpenGate | None
) -> Link:
    """`name` is one of `config.link_names`. Only a live camera has an `open_gate`, and only it takes commands."""
    if name == "central" and config.central:
        from platecam.report.links.central import HttpCentral, MqttCentral

        kind = HttpCentral if config.central.url.startswith("http") else MqttCentral
        return kind(config.central, config.id, remote, health, threads, live=open_gate is not None)
    if name == "mqtt" and config.mqtt:
        from platecam.report.links.mqtt import MqttLink

        def press(by: str, command: str) -> None:
            with suppress(PlatecamError):  # a button has no way to hear a refusal
                assert open_gate
                open_gate(by, command)

        return MqttLink(config.mqtt, config.id, press if open_gate else None)
    from platecam.report.links.webhook import WebhookLink

    return WebhookLink(config.webhooks[name], Clock(config.timezone))
