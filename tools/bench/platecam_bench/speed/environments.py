"""A virtual environment for each peer, in the user's cache folder: their packages conflict with ours."""

import sys
from pathlib import Path

from platecam.core.errors import PlatecamError
from platecam.engine.build import cache
from platecam_bench.programs import output_of

FOLDER = cache.folder().parent / "peers"
# The arguments of each `pip install`. Of fastanpr only the detector's weights are used, so its OCR is left out.
INSTALLS = {
    "opencv": ["opencv-python-headless>=4.10,<5 tesserocr>=2.8,<3"],
    "yolo": ["ultralytics-opencv-headless>=8.3,<9", "--no-deps fastanpr==0.1.13"],
    "libsvm": ["libsvm-official>=3.35,<4"],
}


def interpreter(name: str, install: bool) -> Path:
    """The Python of that environment. Raises PlatecamError if there is none, and none is to be or can be made."""
    folder = FOLDER / name
    python, receipt, wanted = folder / "bin/python", folder / "installed.txt", "\n".join(INSTALLS[name])
    if python.exists() and receipt.exists() and receipt.read_text() == wanted:
        return python
    if not install:
        raise PlatecamError(f"not installed; --install {name} fetches it")
    print(f"platecam: installing {name} in {folder}", file=sys.stderr)
    output_of(sys.executable, "-m", "venv", "--clear", folder)
    for arguments in INSTALLS[name]:
        output_of(python, "-m", "pip", "install", "--quiet", "--no-compile", *arguments.split())
    receipt.write_text(wanted)
    return python
