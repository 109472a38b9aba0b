"""What stands around a camera in the tests and the soak. Every server listens on loopback only."""

import os
import shutil
import socket
import sys
import time


def wait_for(condition, seconds=30.0, what=None):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(0.01)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(name):
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], os.path.dirname(sys.executable), "/usr/sbin"]))
