"""A real PostgreSQL, and a real Mosquitto that runs the files of deploy/central."""

import getpass
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from platecam_bench.programs import tool
from platecam_bench.rigs import free_port, listening, wait_for

DEPLOY = Path(__file__).parents[2] / "deploy" / "central"


class Postgres:
    def __init__(self):
        initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or tool("initdb")
        self._bin, self._numbers, self._port = Path(initdb).parent, itertools.count(), free_port()
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder = tempfile.mkdtemp(prefix="platecam-postgres-")
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync")
        self.start()

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log", f"{self._folder}/log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self):
        """A schema, really: a database is hundreds of files."""
        url, name = f"postgresql://postgres@127.0.0.1:{self._port}/postgres", f"test{next(self._numbers)}"
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{url}?options=-csearch_path%3D{name}"

    def _run(self, name, *arguments):
        command = [self._bin / name, "-D", self._folder, *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


def make_certificates(folder):
    tool("openssl")
    subprocess.run([DEPLOY / "make-certificates.sh", folder, "localhost", "127.0.0.1"], check=True, capture_output=True)
    return folder


class FleetBroker:
    """deploy/central/mosquitto.conf, with only its paths and its port changed."""

    def __init__(self, folder, certificates):
        self._program, self.port, self.passwords = tool("mosquitto"), free_port(), folder / "passwords"
        self.url, self.node_url = (
            f"mqtts://127.0.0.1:{self.port}",
            f"mqtts://platecam.central:s3cret@127.0.0.1:{self.port}",
        )
        self.authority = certificates / "ca.crt"
        text = (DEPLOY / "mosquitto.conf").read_text().replace("listener 8883", f"listener {self.port} 127.0.0.1")
        for path, ours in (
            ("/etc/platecam/tls", certificates),
            ("/etc/platecam", DEPLOY),
            ("/var/lib/platecam-broker", folder),
        ):
            text = text.replace(path, str(ours))
        self._config, self._log, self._process = folder / "mosquitto.conf", folder / "mosquitto.log", None
        self._config.write_text(f"user {getpass.getuser()}\n{text}")

    def start(self):
        with self._log.open("w") as log:
            self._process = subprocess.Popen([self._program, "-c", self._config], stderr=log)
        wait_for(lambda: listening(self.port), what="Mosquitto")

    def reload(self):
        """What platecam-broker.service does."""
        before = self._log.read_text().count("Reloading config")
        self._process.send_signal(signal.SIGHUP)
        wait_for(lambda: self._log.read_text().count("Reloading config") > before, what="the reload")

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
