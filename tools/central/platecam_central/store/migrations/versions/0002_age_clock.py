"""Retention goes by a clock of its own, where it went by the time of day."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

EARLIEST_MS = 1_767_225_600_000  # 2026-01-01: an earlier stamp is that of an unset clock


def upgrade() -> None:
    op.add_column("audit", sa.Column("received", sa.BigInteger(), nullable=False, server_default="0"))
    op.execute("UPDATE audit SET received = at")
    op.drop_index("ix_audit_at", "audit")
    op.create_index("ix_audit_received", "audit", ["received"])

    # The clock starts at the newest stamp, since the time of day may be wrong just now. Stamps that cannot be
    # right start their retention there.
    tables = [sa.table(name, sa.column("received")) for name in ("visits", "events", "pictures", "audit")]
    now_ms = int(time.time() * 1000)
    newest = [op.get_bind().scalar(sa.select(sa.func.max(table.c.received))) for table in tables]
    start_ms = min(now_ms, max(filter(None, newest), default=now_ms))
    for table in tables:
        wrong = (table.c.received > start_ms) | (table.c.received < EARLIEST_MS)
        op.execute(sa.update(table).where(wrong).values(received=start_ms))
    settings = sa.table("settings", sa.column("name"), sa.column("value", sa.JSON))
    op.bulk_insert(settings, [{"name": "age_clock", "value": {"time_s": start_ms / 1000}}])
