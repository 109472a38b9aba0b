"""constraints.txt and the bounds in pyproject.toml."""

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from deploy.bundle import PINS, PYPROJECT

EXTRAS = PYPROJECT["project"]["optional-dependencies"]
NUMBERED_BY_YEAR = {"argon2-cffi", "tzdata"}


def required(*extras):
    lines = PYPROJECT["project"]["dependencies"] + [line for extra in extras for line in EXTRAS[extra]]
    return [Requirement(line) for line in lines]


def test_each_dependency_has_one_pin_that_it_allows():
    pins = [Requirement(line) for line in PINS.read_text().splitlines() if not line.startswith("#")]
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    assert len(versions) == len(pins)  # for a bundle, pip would choose between two by the PC's Python, not the board's
    for wanted in required("train", "central", "dev"):
        version = versions.get(canonicalize_name(wanted.name))
        assert version and version in wanted.specifier, f"{wanted}: run `make pins`"


def test_the_pins_name_no_registry():
    assert "://" not in PINS.read_text()


def test_each_library_that_the_product_calls_has_an_upper_bound():
    unbounded = {each.name for each in required("train", "central", "networks") if "<" not in str(each.specifier)}
    assert unbounded <= NUMBERED_BY_YEAR
