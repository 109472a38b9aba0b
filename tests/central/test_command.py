"""`platecam central` itself, its database's version, and a kill under load."""

import io
import json
import re
import resource
import subprocess
import sys
from contextlib import ExitStack
from itertools import repeat
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from central.rig import PASSWORD, client_for, live_messages, log_in, ok
from platecam.commands._main import main
from platecam.core.errors import PlatecamError
from platecam_bench.central.process import NodeProcess
from platecam_bench.rigs import wait_for
from platecam_bench.rigs.broker import Mosquitto
from platecam_central.store.database import Database
from platecam_central.store.schema import metadata


def test_with_no_set_up_it_serves_on_loopback_and_stops_cleanly(tmp_path):
    node = NodeProcess(tmp_path)
    try:
        assert node.url.startswith("http://127.0.0.1:")
        link, advice = tmp_path / "first-admin.txt", node.process.stdout.readline()
        code = link.read_text().strip().rpartition("/")[2]
        assert str(link) in advice and code not in advice
        with client_for(node.url) as client:
            ok(client.post("/setup", json={"name": "root", "password": PASSWORD, "code": code}))
            with client.stream("GET", "/visits/live") as answer:
                messages = live_messages(answer)
                next(messages)
                node.process.terminate()
                assert list(messages) == []
        wait_for(lambda: node.process.poll() is not None)
        assert sorted(path.name for path in tmp_path.iterdir()) == ["central.sqlite", "lock"]
    finally:
        node.kill()


def test_a_message_or_list_past_its_limit_is_refused_under_a_memory_cap(tmp_path):
    node = NodeProcess(tmp_path)
    try:
        node.process.stdout.readline()
        code = (tmp_path / "first-admin.txt").read_text().strip().rpartition("/")[2]
        with client_for(node.url) as client:
            session = ok(client.post("/setup", json={"name": "root", "password": PASSWORD, "code": code}))
            client.headers["X-CSRF-Token"] = session["csrf"]
            camera = {"Authorization": f"Bearer {ok(client.post('/cameras', json={'id': 'north'}))['token']}"}
            used_kib = int(re.search(r"VmData:\s*(\d+)", Path(f"/proc/{node.process.pid}/status").read_text())[1])
            resource.prlimit(node.process.pid, resource.RLIMIT_DATA, (used_kib * 1024 + 100 * 2**20,) * 2)
            for path, headers in (("/camera/report", camera), ("/lists/allow/import", {}), ("/session", {})):
                assert client.post(path, content=repeat(bytes(2**20), 150), headers=headers).status_code == 413
            assert ok(client.get("/visits"))["total"] == 0
    finally:
        node.kill()


def test_the_user_command_works_beside_a_running_node(site, monkeypatch, capsys):
    for name, said in (("Vera", "added the viewer vera"), ("root", "root has a new password")):
        monkeypatch.setattr(sys, "stdin", io.StringIO("from the command line\n"))
        assert main(["central", "user", name, "--state", str(site.node.state.folder)]) == 0
        assert said in capsys.readouterr().out
        log_in(site.client(), name, "from the command line")
    assert site.admin.get("/visits").status_code == 401


def test_a_mistake_in_the_set_up_is_one_line(site, tmp_path, capsys):
    (tmp_path / "damaged").mkdir()
    (tmp_path / "damaged" / "central.sqlite").write_text("not a database" * 100)
    for number, (options, cause) in enumerate((
        (["--port", site.url.rpartition(":")[2]], "cannot listen"),
        (["--state", str(site.node.state.folder)], "another platecam"),
        (["--state", str(tmp_path / "damaged")], "not a database"),
        (["--database", "mysql://u:hunter2@127.0.0.1/x"], "postgresql://"),
        (["--database", f"postgresql://u:hunter2@/x?host={tmp_path}"], "connection"),
        (["--mqtt", "u:hunter2@127.0.0.1"], "mqtts://"),
        (["--tls-cert", str(tmp_path / "none.crt")], "none.crt"),
        (["--tls-key", "x"], "--tls-key needs --tls-cert"),
    )):  # fmt: skip
        assert main(["central", "--port", "0", "--state", str(tmp_path / str(number)), *options]) == 1
        [line] = capsys.readouterr().err.splitlines()
        assert cause in line and "hunter2" not in line


def test_without_the_extra_it_says_what_to_install(tmp_path):
    code = "import sys; sys.modules['sqlalchemy'] = None; from platecam.commands._main import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", code, "central", "--state", tmp_path], capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "`central` extra" in line


def test_the_migrations_give_the_schema_and_a_newer_database_is_left_alone(tmp_path, database_url):
    database = Database(tmp_path, database_url)
    with database.write() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    database.close()
    with pytest.raises(PlatecamError, match="newer platecam"):
        Database(tmp_path, database_url)


def test_two_nodes_cannot_share_a_postgresql_database(tmp_path, postgres):
    url = postgres.new_database()
    first, second = Database(tmp_path, url), Database(tmp_path, url)
    first.claim()
    with pytest.raises(PlatecamError, match="another central node"):
        second.claim()
    first.close(), second.close()


def test_a_kill_under_load_loses_and_doubles_nothing(database_url, tmp_path):
    """Over HTTP into SQLite, and through a broker into PostgreSQL."""
    options = ["--cameras=10", "--rate=60", "--visits=500", "--seconds=0.5", "--picture-px=352"]
    command = [sys.executable, "-m", "platecam", "bench", "central", "--json", *options]
    with ExitStack() as stack:
        if database_url:
            command += [f"--database={database_url}", f"--mqtt={stack.enter_context(Mosquitto(tmp_path)).url}"]
        figures = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert (figures["lost"], figures["doubled"]) == (0, 0)
    assert figures["events"] > 100 and figures["sent_again"] > 0
    assert figures["lists_on_camera_ms"]["never"] == 0
