"""Makes the links that a configuration names."""

from platecam.core.clock import Clock
from platecam.core.config import Config
from platecam.core.health import Health
from platecam.report.links.central import HttpCentral, MqttCentral, Remote
from platecam.report.links.delivery import Link, OpenGate
from platecam.report.links.mqtt import MqttLink
from platecam.report.links.webhook import WebhookLink
from platecam.runtime.threads import ThreadGroup


def make_link(
    name: str, config: Config, remote: Remote, health: Health, threads: ThreadGroup, open_gate: OpenGate | None
) -> Link:
    """`name` is one of `config.link_names`. Only a live camera has an `open_gate`, and only it takes commands."""
    if name == "central" and config.central:
        kind = HttpCentral if config.central.url.startswith("http") else MqttCentral
        return kind(config.central, config.id, remote, health, threads, live=open_gate is not None)
    if name == "mqtt" and config.mqtt:
        return MqttLink(config.mqtt, config.id, open_gate)
    return WebhookLink(config.webhooks[name], Clock(config.timezone))
