"""`platecam demo --web`: a node on loopback, and a camera with rendered cars that reports to it."""

import argparse
import secrets
import signal
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

from platecam.camera import demo
from platecam.commands._options import engine_settings
from platecam_central.audit import Actor
from platecam_central.fleet.registry import Profile
from platecam_central.lists import EntryForm
from platecam_central.node import Node, Options
from platecam_central.server import Server

USER, CAMERA = "demo", "demo-gate"
_ACTOR = Actor("(demo)")


def main(args: argparse.Namespace) -> int:
    settings, stop = engine_settings(args), threading.Event()
    failures: list[Exception] = []
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the temporary folder is removed
    with ExitStack() as stack:
        folder = args.state or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="platecam-demo-")))
        # A folder of its own, even under a real node's: the demo's plates must never reach a real gate.
        server = Server(Options(folder / "demo-node", port=args.port))
        password, token = _enrol(server.node)

        def run_camera() -> None:
            try:
                demo.run_live(server.url, token, CAMERA, folder / "demo-camera", stop, settings)
            except Exception as error:
                failures.append(error)
                server.should_exit = True

        def begin() -> None:
            print(f"Open {server.url} and log in as {USER} with the password {password}")
            print("Rendered cars keep coming. Ctrl+C ends it.", flush=True)
            camera.start()

        camera = threading.Thread(target=run_camera, name="demo camera", daemon=True)
        server.on_ready = begin
        try:
            server.serve_until_stopped()
        finally:
            stop.set()
            if camera.is_alive():
                camera.join(10)
    if failures:
        raise failures[0]
    return 0


def _enrol(node: Node) -> tuple[str, str]:
    """A new password and camera token at each start."""
    password = "-".join(secrets.token_hex(2) for _ in range(3))
    node.setup_code = None
    if USER in [user.name for user in node.accounts.users()]:
        node.accounts.change(_ACTOR, USER, password, "admin")
    else:
        node.accounts.add(_ACTOR, USER, password, "admin")
    if CAMERA in [camera.id for camera in node.registry.all()]:
        return password, node.registry.renew_token(_ACTOR, CAMERA)
    for plate, name in demo.ALLOWED.items():
        node.lists.add(_ACTOR, "allow", EntryForm(plate=plate, name=name))
    node.lists.add(_ACTOR, "block", EntryForm(plate=demo.STRANGERS[-1], name="Unpaid fees"))
    return password, node.registry.add(_ACTOR, CAMERA, Profile())
