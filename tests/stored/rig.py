"""Runs the commands as a user does, so that these tests do not depend on where the code lies."""

import hashlib
import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

FORMAT_1 = Path(__file__).parent / "format1"
PLATECAM = sys.executable, "-m", "platecam"


def json_lines(*arguments, folder=None, statuses=(0,)):
    done = subprocess.run([*PLATECAM, *arguments], cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode in statuses, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@contextmanager
def running(*command, folder=None):
    """Yields the lines that it prints."""
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout
        finally:
            process.terminate()


def set_urls(config, **urls):
    """Points every table at this test's own servers, since the stored ports may be anyone's now."""
    text = config.read_text(encoding="utf-8")
    for table in ("source", "central", "webhook"):
        text, count = re.subn(rf'(\[{table}\][^\[]*url = )"[^"]*"', rf'\1"{urls[table]}"', text)
        assert count == 1
    config.write_text(text, encoding="utf-8")


def sha256(data):
    return hashlib.sha256(data).hexdigest()
