"""The real arm64 bundle, installed and run by an emulated arm64 Python: camera, engine, gate, outbox and MQTT."""

import os
import subprocess
from pathlib import Path

import pytest

from deploy import bundle
from platecam_bench.clips import write_clip
from platecam_bench.programs import MissingTool, tool
from platecam_bench.rigs import wait_for
from platecam_bench.rigs.broker import Mosquitto
from platecam_bench.rigs.rtsp import RtspCamera
from platecam_train.synth.clip import gate_clip


@pytest.mark.usefixtures("runs_pip")
def test_the_whole_firmware_opens_the_gate_on_arm64(systemd, tmp_path):
    python = os.environ.get("PLATECAM_ARM64_PYTHON")
    if not python or os.geteuid():
        raise MissingTool("needs root, and in PLATECAM_ARM64_PYTHON the python3 that arm64-python.sh makes")
    for name in ("mosquitto", "mediamtx", "ffmpeg"):
        tool(name)
    version = subprocess.check_output([python, "-V"], text=True).split()[1].rpartition(".")[0]
    assert bundle.main(["--arch=arm64", f"--python={version}", "--level=0", f"--out={tmp_path}"]) == 0
    subprocess.run(systemd.admin(*tmp_path.glob("*.pyz"), python=python), check=True)
    assert not list(Path(systemd.root, "opt/platecam/current/lib").glob("numba*"))

    clip = write_clip(tmp_path / "lane.mp4", gate_clip(["B MW 555"], stop_frames=100))
    with RtspCamera(tmp_path, clip) as camera, Mosquitto(tmp_path) as broker:
        home, settings = broker.listen(), systemd.root / "etc/platecam"
        (settings / "allow.csv").write_text("plate\nB-MW 555\n")
        (settings / "site.toml").write_text(
            f'id = "board"\n[source]\nurl = "{camera.url}"\nconnect_s = 120\nfrozen_s = 0\n'
            f'[access]\nallow = "allow.csv"\n[gate]\ntype = "dry_run"\n[mqtt]\nurl = "{broker.url}"\n'
        )
        systemd.watchdog_s = 120
        assert systemd.restart(), systemd.log.read_text()
        opened = wait_for(lambda: [e for e in home.objects("platecam/board/event") if e.get("action") == "open"], 400)
        systemd.stop()
    assert opened[0]["text"] == "BMW555"
    assert any(message.payload.startswith(b"\xff\xd8") for message in home.messages)
    assert systemd.notes[:2] == ["READY=1", "WATCHDOG=1"] and systemd.notes[-1] == "status 0"
