"""The time for the `received` columns, from which retention counts. A wrong time of day does not move it."""

import msgspec
from sqlalchemy import Connection

from platecam.core.ageing import AgeClock
from platecam_central.store.database import Database, get_setting, put_setting

_SETTING = "age_clock"


def age_clock_ms(connection: Connection) -> int:
    return int(_now(connection).time_s * 1000)


def save_age_clock(database: Database) -> None:
    """Call at the start and then regularly: after a reboot, the clock goes on from its last saved reading."""
    with database.write() as connection:
        put_setting(connection, _SETTING, msgspec.to_builtins(_now(connection)))


def _now(connection: Connection) -> AgeClock:
    return msgspec.convert(get_setting(connection, _SETTING), AgeClock).now()
