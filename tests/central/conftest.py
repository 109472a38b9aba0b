import pytest

pytest.importorskip("fastapi", reason="the `central` extra is not installed")

import argon2  # noqa: E402

from central.rig import Site  # noqa: E402
from central.servers import FleetBroker, Postgres, make_certificates  # noqa: E402
from platecam_bench.rigs import wait_for  # noqa: E402
from platecam_central import accounts  # noqa: E402


@pytest.fixture(autouse=True)
def quick_passwords(monkeypatch):
    monkeypatch.setattr(accounts, "_hasher", argon2.PasswordHasher.from_parameters(argon2.profiles.CHEAPEST))


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("tls"))


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "node") as site:
        yield site


@pytest.fixture
def either(tmp_path, database_url):
    """Like `site`, once on each database."""
    with Site(tmp_path / "node", database=database_url) as site:
        yield site


@pytest.fixture
def fleet(tmp_path, certificates):
    """A node and its broker."""
    broker = FleetBroker(tmp_path, certificates)
    options = {"mqtt": broker.node_url, "mqtt_ca": broker.authority, "broker_passwords": broker.passwords}
    with Site(tmp_path / "node", **options) as site:
        try:
            broker.start()  # now that the node has written its passwords
            wait_for(lambda: not site.get("/alerts"), what="the node to connect")
            yield site, broker
        finally:
            broker.stop()
