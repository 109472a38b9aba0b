import pytest

from rigs.supervisor import Supervisor


@pytest.fixture
def systemd(tmp_path):
    supervisor = Supervisor(tmp_path)
    yield supervisor
    supervisor.close()
