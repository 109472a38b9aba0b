import shutil

import pytest

from stored.rig import FORMAT_1


@pytest.fixture
def stored(tmp_path):
    """A copy of the stored files, since opening changes them."""
    return shutil.copytree(FORMAT_1, tmp_path / "stored")
