"""The tool behind the cycle estimates."""

import pytest

from platecam.engine.build.targets import TARGETS
from platecam_bench.board.cycles import estimate, price
from platecam_bench.board.emulator import Instruction, Job


def test_the_a53_issues_two_independent_additions_a_cycle_and_dependent_ones_more_slowly():
    apart = [Instruction(0, "f", f"add x{n}, x20, #1") for n in range(16)]
    chained = [Instruction(0, "f", "add x0, x0, #1")] * 16
    cycles = price(TARGETS["cortex-a53"], [apart, chained], 100)
    assert cycles[0] == pytest.approx(8, abs=0.2) and cycles[1] >= 16


@pytest.mark.parametrize("name", ["cortex-a53", "cortex-a9"])
def test_a_frame_with_a_car_costs_more_than_an_empty_one(name, car_frames, capsys):
    rows = {row["figure"]: row for row in estimate(TARGETS[name], Job(car_frames[:32]), 1)}
    cycles = rows["million cycles"]
    assert 0 < cycles["no_plate"] < cycles["with_plate"] < cycles["worst"] and any("run_network" in row for row in rows)
    assert "instructions" in capsys.readouterr().err
