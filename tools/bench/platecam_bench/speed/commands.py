"""Runs the `platecam` command for a suite."""

from contextlib import redirect_stderr, redirect_stdout
from io import StringIO

from platecam.commands import _main as cli
from platecam.core.errors import PlatecamError
from platecam.core.results import Settings
from platecam_bench.inputs import Inputs


def options_for(settings: Settings) -> list[str]:
    models = ["--models", str(settings.models)] if settings.models else []
    return ["--json", "--reader", settings.reader, "--country", ",".join(settings.countries), *models]


def in_process(inputs: Inputs, name: str, *arguments: object) -> str:
    """Runs a command in this process, so without its start-up, and returns what it printed to a file."""
    errors = StringIO()
    with (inputs.folder / "printed").open("w+", encoding="utf-8") as out, redirect_stdout(out), redirect_stderr(errors):
        if status := cli.main([name, *options_for(inputs.settings), *map(str, arguments)]):
            raise KeyboardInterrupt if status == 130 else PlatecamError(errors.getvalue().strip() or f"{name} failed")
        out.seek(0)
        return out.readline()
