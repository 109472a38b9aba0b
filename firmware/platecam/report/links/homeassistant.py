"""The camera as one device in Home Assistant, through MQTT discovery."""

import json
from collections.abc import Iterator
from typing import Any

# Each of the event topic's entities keeps its state, by rendering nothing new, when an event is not its kind.
_LAST_PLATE = "{{ value_json.spaced if value_json.event in ('plate', 'plate_update') else this.state }}"
_VISIT = (
    "{% set kind = value_json.action if value_json.event == 'gate' else value_json.event %}"
    "{{ dict(value_json, event_type=kind) | tojson }}"
)
EVENT_TYPES = ["plate", "plate_update", "open", "refuse", "no_read", "left", "health"]


def discovery(camera: str, base: str, button: bool) -> Iterator[tuple[str, str]]:
    """Topics and payloads, to be retained. An empty payload removes an entity."""

    def gauge(name: str, template: str, **more: str) -> dict[str, Any]:
        topic = f"{base}/heartbeat"
        return {"name": name, "state_topic": topic, "value_template": template, "entity_category": "diagnostic", **more}

    events = f"{base}/event"
    rate = "{{ (100 * value_json.read_rate) | round if value_json.read_rate is not none else None }}"
    entities: dict[tuple[str, str], dict[str, Any] | None] = {
        ("sensor", "plate"): {"name": "Last plate", "state_topic": events, "value_template": _LAST_PLATE},
        ("event", "visit"): {
            "name": "Visit",
            "state_topic": events,
            "value_template": _VISIT,
            "event_types": EVENT_TYPES,
        },
        ("image", "scene"): {"name": "Scene", "image_topic": f"{base}/picture/+/scene"},
        ("image", "plate"): {"name": "Plate", "image_topic": f"{base}/picture/+/plate"},
        ("sensor", "fps"): gauge("Frame rate", "{{ value_json.fps }}", unit_of_measurement="fps"),
        ("sensor", "read_rate"): gauge("Read rate", rate, unit_of_measurement="%"),
        ("sensor", "backlog"): gauge("Backlog", "{{ value_json.backlog }}", state_class="measurement"),
        ("binary_sensor", "fault"): gauge(
            "Fault", "{{ 'ON' if value_json.faults else 'OFF' }}", device_class="problem"
        ),
        ("button", "open"): {"name": "Open gate", "command_topic": f"{base}/open", "retain": False} if button else None,
    }
    device = {"identifiers": [f"platecam_{camera}"], "name": f"platecam {camera}", "model": "platecam"}
    for (component, key), entity in entities.items():
        common = {"unique_id": f"platecam_{camera}_{component}_{key}", "availability_topic": f"{base}/status"}
        payload = json.dumps(entity | common | {"device": device}) if entity else ""
        yield f"homeassistant/{component}/platecam_{camera}/{key}/config", payload
