"""What stands around a camera in the tests and the soak. Every server listens on loopback only."""

import json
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


ODD_VALUES = [
    None,
    True,
    0,
    -1,
    2**63,
    -(2**70),
    5e-324,
    1e308,
    "",
    "\0",
    "x" * 70,
    "9999-12-31T23:59:59-23:00",
    [],
    {},
]


def with_an_odd_value(message, rng):
    """The JSON with one value, at any depth, replaced."""
    tree = json.loads(message)

    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from places(node[key])

    node, key = rng.choice(list(places(tree)))
    node[key] = rng.choice(ODD_VALUES)
    return json.dumps(tree).encode()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(name):
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], os.path.dirname(sys.executable), "/usr/sbin"]))
