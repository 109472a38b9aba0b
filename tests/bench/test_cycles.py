"""The tool behind the cycle estimates."""

import re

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
    estimate(TARGETS[name], Job(car_frames[:32]), 1)
    report = capsys.readouterr().out
    mean, worst, empty = map(float, re.search("million cycles(.*)", report)[1].split())
    assert 0 < empty < mean < worst and "run_network" in report
