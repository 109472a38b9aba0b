"""Requests that the node turns down, each with its HTTP status."""

from platecam.core.errors import PlatecamError


class Invalid(PlatecamError):
    status = 422


class Denied(Invalid):
    status = 403


class NotFound(Invalid):
    status = 404


class Conflict(Invalid):
    status = 409


class Unavailable(Invalid):
    """Nothing was done, and trying again later may work."""

    status = 503
