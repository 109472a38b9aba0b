"""The camera protocol's msgspec structs as fields of the API's models, and in its schema."""

from typing import Annotated, Any

import msgspec
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from platecam.core import protocol
from platecam.core.zone import Zone

_REFERENCE = "#/components/schemas/{name}"
_STRUCTS = (protocol.Uplink, protocol.Downlink, protocol.Command)


def components() -> dict[str, Any]:
    schemas = msgspec.json.schema_components(_STRUCTS, ref_template=_REFERENCE)
    schemas[1]["Downlink"]["properties"]["commands"]["items"] = schemas[0][2]
    return schemas[1]


def reference(kind: type) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(name=kind.__name__)}


def _checks(kind: type) -> tuple[Any, ...]:
    def validate(value: Any) -> Any:
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            raise ValueError(str(error)) from None

    # Pydantic resolves every $ref among its own models, so web.app turns this mark into one afterwards.
    mark = WithJsonSchema({"x-struct": reference(kind)["$ref"]})
    return PlainValidator(validate), PlainSerializer(msgspec.to_builtins), mark


ZoneField = Annotated[Zone, *_checks(Zone)]
HeartbeatField = Annotated[protocol.Heartbeat, *_checks(protocol.Heartbeat)]
ViewField = Annotated[protocol.View, *_checks(protocol.View)]
