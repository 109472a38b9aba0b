import pytest

from camera.rigs import program
from camera.rigs.broker import Mosquitto


@pytest.fixture
def make_broker(tmp_path):
    if not program("mosquitto"):
        pytest.skip("mosquitto is not installed")
    return lambda more="": Mosquitto(tmp_path, more)


@pytest.fixture
def broker(make_broker):
    with make_broker() as broker:
        yield broker


@pytest.fixture
def site(tmp_path):
    """Makes a checked configuration from TOML lines, with B-MW 555 on its allow list and a quick gate."""
    from platecam.config import load_config

    (tmp_path / "allow.csv").write_text("plate,name\nB-MW 555,Anna\nK-AB 12,Ben\n")

    def make(more="", gate='type = "dry_run"', top=""):
        path = tmp_path / "site.toml"
        path.write_text(
            f'id = "north"\nstate = "state"\nheartbeat_s = 0.2\n{top}\n[access]\nallow = "allow.csv"\n'
            f"[gate]\npulse_s = 0.1\n{gate}\n{more}"
        )
        return load_config(path)

    return make
