"""The site's configuration: one TOML file, checked whole before anything starts (docs/configuration.md)."""

import os
import re
import tomllib
import zoneinfo
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, field

from platecam.core.dates import DateOrder
from platecam.core.entries import Role
from platecam.core.errors import PlatecamError
from platecam.core.protocol import CameraId
from platecam.core.results import MIN_PLATE_PX, READERS, Settings
from platecam.core.urls import check_url, is_live, is_loopback
from platecam.core.zone import Zone
from platecam_models.formats import countries

MAX_BYTES = 2**20
HTTP, MQTT = ("http", "https"), ("mqtt", "mqtts")

Seconds = Annotated[float, Meta(ge=0, le=86400)]
Token = Annotated[str, Meta(pattern=r"^[!-~]+\Z")]
Line = Annotated[int, Meta(ge=0)] | str


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Source(Section, frozen=True):
    url: str = ""
    deinterlace: bool | None = None  # None: where the stream is flagged, or a capture card delivers PAL
    rotate: Literal[0, 90, 180, 270] = 0  # clockwise
    frozen_s: Seconds = 4.0  # lower: sooner alarms, and false ones from a quiet scene between key frames; 0 is off
    connect_s: Annotated[float, Meta(ge=1, le=120)] = 8.0  # must span a key frame; longer slows recovery
    timestamps: Literal["camera", "arrival"] = "camera"
    options: dict[str, str] = {}  # for FFmpeg


class Plates(Section, frozen=True):
    countries: tuple[str, ...] = ()
    min_px: Annotated[int, Meta(ge=MIN_PLATE_PX, le=4096)] = Settings().min_plate_px
    max_px: Annotated[int, Meta(ge=MIN_PLATE_PX, le=16384)] | None = None
    reader: str = Settings().reader
    models: Path | None = None

    def __post_init__(self) -> None:
        if self.reader not in READERS:
            raise ValueError(f"`reader` must be one of {', '.join(READERS)}")
        if self.max_px is not None and self.max_px < self.min_px:
            raise ValueError("`max_px` is below `min_px`")
        if unknown := [code for code in self.countries if code.upper() not in countries()]:
            raise ValueError(f"`countries` holds {unknown[0]!r}, which is not one of {', '.join(countries())}")

    @property
    def settings(self) -> Settings:
        codes = tuple(code.upper() for code in self.countries)
        return Settings(self.reader, codes, None, self.min_px, self.max_px, self.models)


class Access(Section, frozen=True):
    allow: Path | None = None
    block: Path | None = None
    open_confidence: Annotated[float, Meta(ge=0.5, le=1)] = 0.95  # lower: fewer drivers wait, more risk of a misread
    second_try_s: Seconds = 10.0  # backing up and returning sooner than this after a pulse is only manoeuvring
    parked_s: Seconds = 300.0  # a refused car that stands longer is not let in by a later change of list or hour
    restart_hold_s: Seconds = 30.0  # a grant this recent is not repeated after a restart
    clock: Literal["plausible", "synchronised"] = "plausible"
    allow_columns: dict[str, Role] = {}  # by title, or by number where a file has no header
    block_columns: dict[str, Role] = {}
    date_order: DateOrder | None = None  # None: as each file shows it
    settle_s: Seconds = 30.0  # lower: a deleted block is lifted sooner, but so is one that a rewrite is late with
    quiet: bool = False  # what is printed about a list quotes none of its cells


class _Gate(Section, frozen=True, kw_only=True, tag_field="type"):
    pulse_s: Annotated[float, Meta(ge=0.05, le=10)] = 1.0


class DryRunGate(_Gate, frozen=True, tag="dry_run"):
    pass


class GpioGate(_Gate, frozen=True, tag="gpio"):
    line: Line
    active_low: bool  # no default: a wrong guess would hold the gate open
    chip: str = "/dev/gpiochip0"


class ModbusGate(_Gate, frozen=True, tag="modbus"):
    host: Annotated[str, Meta(pattern=r"^[\w:-]{1,63}(\.[\w-]{1,63})*\Z")]
    port: Annotated[int, Meta(ge=1, le=65535)] = 502
    unit: Annotated[int, Meta(ge=0, le=255)] = 1
    coil: Annotated[int, Meta(ge=0, le=65535)] = 0
    release: Literal["camera", "relay", "waveshare"] = "camera"

    def __post_init__(self) -> None:
        if self.release == "waveshare" and self.coil > 31:
            raise ValueError("`coil` must be 0 to 31 on a Waveshare relay")


class Endpoint(Section, frozen=True, kw_only=True):
    url: str
    ca_file: Path | None = None  # None: the system's certificates
    cert_file: Path | None = None
    key_file: Path | None = None


class _NetworkGate(Endpoint, frozen=True, kw_only=True, tag_field="type"):
    pulse_s: Annotated[float, Meta(ge=0.05, le=10)] = 1.0
    username: str | None = None
    password: str | None = None

    def __post_init__(self) -> None:
        check_url(self.url, MQTT if isinstance(self, MqttGate) else HTTP)


class ShellyGate(_NetworkGate, frozen=True, tag="shelly"):
    generation: Annotated[int, Meta(ge=1)] = 2
    channel: Annotated[int, Meta(ge=0)] = 0


class HttpGate(_NetworkGate, frozen=True, tag="http"):
    method: Literal["GET", "POST", "PUT"] = "GET"
    body: str = ""
    headers: dict[Token, Annotated[str, Meta(pattern=r"^[!-~]([ -~]*[!-~])?\Z")]] = {}
    auth: Literal["basic", "digest"] = "basic"


class MqttGate(_NetworkGate, frozen=True, tag="mqtt"):
    topic: Annotated[str, Meta(pattern=r"^[^#+\x00]+\Z")]
    payload: str = "PRESS"
    protocol: Literal["5", "3.1.1"] = "5"


class WiegandGate(_Gate, frozen=True, tag="wiegand"):
    device: str
    baud: Annotated[int, Meta(ge=300, le=4_000_000)] = 9600
    template: str = "{code:06X}\r"
    manual_card: Annotated[int, Meta(ge=0, lt=2**24)] | None = None

    def __post_init__(self) -> None:
        try:
            self.template.format(code=0, facility=0, card=0, bits="0").encode("latin-1")
        except (KeyError, IndexError, ValueError, AttributeError, TypeError):
            raise ValueError("`template` may use {code}, {facility}, {card} and {bits}, and Latin-1 text") from None


Gate = DryRunGate | GpioGate | ModbusGate | ShellyGate | HttpGate | MqttGate | WiegandGate


class Loop(Section, frozen=True):
    line: Line
    chip: str = "/dev/gpiochip0"
    active_low: bool = True  # a dry contact to ground
    bias: Literal["pull_up", "pull_down", "as_is"] = "pull_up"


class Mqtt(Endpoint, frozen=True):
    username: str | None = None
    password: str | None = None
    protocol: Literal["5", "3.1.1"] = "5"
    home_assistant: bool = False
    allow_open: bool = False

    def __post_init__(self) -> None:
        check_url(self.url, MQTT)


class Central(Endpoint, frozen=True):
    token: Token
    allow_plaintext: bool = False

    def __post_init__(self) -> None:
        check_url(self.url, HTTP + MQTT)
        if not (self.url.startswith(("https:", "mqtts:")) or is_loopback(self.url) or self.allow_plaintext):
            raise ValueError("`url` has no TLS, and this link can open the gate; inside a VPN, set `allow_plaintext`")


class Webhook(Endpoint, frozen=True):
    name: CameraId | None = None  # None: its place in the file, from 1
    format: Literal["platecam", "openalpr", "platerecognizer"] = "platecam"
    token: Token | None = None

    def __post_init__(self) -> None:
        check_url(self.url, HTTP)


class Retention(Section, frozen=True):
    pictures_hours: Annotated[float, Meta(ge=0, le=87600)] = 48.0  # 0: take none
    events_days: Annotated[float, Meta(gt=0, le=3650)] = 7.0
    outbox_mib: Annotated[float, Meta(ge=0.25, le=1e6)] = 200.0


def _host_name() -> str:
    return re.sub("[^A-Za-z0-9_-]", "", os.uname().nodename.split(".")[0]).lstrip("_-")[:64] or "camera"


class Config(Section, frozen=True):
    version: Literal[1] = 1
    id: CameraId = field(default_factory=_host_name)
    state: Path | None = None
    timezone: str | None = None  # None: the system's
    heartbeat_s: Annotated[float, Meta(ge=0.2, le=3600)] = 10.0
    source: Source = field(default_factory=Source)
    plates: Plates = field(default_factory=Plates)
    zone: Zone = Zone()
    access: Access = field(default_factory=Access)
    gate: Gate | None = None
    loop: Loop | None = None
    mqtt: Mqtt | None = None
    central: Central | None = None
    webhook: tuple[Webhook, ...] = ()
    retention: Retention = field(default_factory=Retention)

    def __post_init__(self) -> None:
        if len(self.webhooks) < len(self.webhook):
            raise ValueError("two `webhook` tables have the same `name`")
        if self.timezone is not None:
            try:
                zoneinfo.ZoneInfo(self.timezone)
            except (KeyError, ValueError, OSError):
                raise ValueError("`timezone` is not a known zone; write it like Europe/Vienna") from None

    @property
    def link_names(self) -> list[str]:
        return [name for name in ("central", "mqtt") if getattr(self, name)] + list(self.webhooks)

    @property
    def webhooks(self) -> dict[str, Webhook]:
        return {f"webhook:{hook.name or place}": hook for place, hook in enumerate(self.webhook, 1)}


def load_config(path: Path) -> Config:
    """Relative paths in the file count from its folder. Errors name the key, and never show a secret."""

    def resolve(kind: type, value: object) -> Path:
        if not isinstance(value, str) or not value or "\0" in value:
            raise TypeError("Expected a path in quotes")
        return path.parent / os.path.expanduser(value)

    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise PlatecamError(f"{path}: the file is larger than {MAX_BYTES >> 20} MiB")
        config = msgspec.convert(tomllib.loads(data.decode("utf-8-sig")), Config, dec_hook=resolve)
    except OSError as error:
        raise PlatecamError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise PlatecamError(f"{path}: the file is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise PlatecamError(f"{path}: not valid TOML: {error}") from None
    except msgspec.ValidationError as error:
        raise PlatecamError(f"{path}: {_explain(error)}") from None
    if config.source.url and not is_live(config.source.url):
        source = msgspec.structs.replace(config.source, url=str(path.parent / config.source.url))
        return msgspec.structs.replace(config, source=source)
    return config


def _explain(error: msgspec.ValidationError) -> str:
    """msgspec's "Object contains unknown field `pin` - at `$.gate`" becomes "gate.pin: no such key"."""
    cause, _, place = str(error).partition(" - at ")
    key = place.rpartition("$")[2].strip("`.")
    for opening, plain in (
        ("Object contains unknown field", "no such key"),
        ("Object missing required field", "missing"),
    ):
        if cause.startswith(opening):
            key, cause = f"{key}.{cause.split('`')[1]}", plain
    if cause.startswith("`"):
        _, name, cause = cause.split("`", 2)
        key = f"{key}.{name}"
    if cause.startswith("Invalid enum value") and cause[1:] != cause[1:].lower():
        cause += "; mind upper and lower case"
    if key.startswith("zone.polygon["):
        cause += "; corners are fractions of the picture, like [0.25, 0.9]"
    return f"{key.strip('.')}: {cause.strip()}" if key else cause
