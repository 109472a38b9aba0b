"""Estimates an ARM core's time per frame: QEMU counts each block's runs, and llvm-mca prices each block."""

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from platecam.core.results import READERS
from platecam.engine.build.targets import TARGETS, Target
from platecam_bench.board.clips import add_clip_options, chosen_frames
from platecam_bench.board.emulator import (
    HERE,
    QEMU,
    Instruction,
    Job,
    disassemble,
    link_driver,
    output_of,
    run_emulated,
    tool,
)

CLOCKS_MHZ = {"cortex-a53": 1200, "cortex-a9": 1000, "cortex-a76": 2400}
_REPEATS = 16
_PLUGIN_VERSIONS = {7: 1, 8: 1, 9: 2}  # by QEMU's major version; later ones take 4


def _count_blocks(target: Target, program: Path, job: Job, step_address: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of frame, address, instructions and runs; and how many plates each frame followed."""
    plugin, counts = program.with_name("blocks.so"), program.with_name("counts")
    major = int(re.findall(rb"version (\d+)", output_of(tool(QEMU[target.name][0]), "--version"))[0])
    version = f"-DPLUGIN_VERSION={_PLUGIN_VERSIONS.get(major, 4)}"
    output_of(tool("cc"), "-O2", "-shared", "-fPIC", version, HERE / "blocks.c", "-o", plugin)
    run = run_emulated(target, program, job, "-plugin", f"{plugin},mark={step_address:x},out={counts}")
    rows = np.loadtxt(counts, np.int64)
    return rows[rows[:, 0] > 0] - (1, 0, 0, 0), run.answers["count"]


def _for_assembler(text: str) -> str:
    """Targets become labels, and a call a jump, since llvm-mca would guess 100 cycles for the callee."""
    text = re.sub(r"0x[0-9a-f]+ <.*", ".", re.sub(r"\s(@|//).*", "", text))
    return re.sub(r"^blx? \.", "b .", text)


def _one_by_one(text: str) -> list[str]:
    """llvm-mca cannot price 32-bit ARM's loads and stores of register lists, so each register gets its own."""
    match = re.fullmatch(r"(v?)(push|pop|ldm|stm)\S* .*\{(.*)\}", text)
    if not match:
        return [text]
    verb = match[1] + ("ldr" if match[2] in ("pop", "ldm") else "str")
    return [f"{verb} {register.replace('pc', 'lr')}, [sp]" for register in match[3].split(", ")]


def price(target: Target, blocks: list[list[Instruction]], repeats: int) -> np.ndarray:
    """Cycles per run of each block, when it runs `repeats` times on end from an empty pipeline."""
    lines = [
        line
        for block in blocks
        for line in (
            "# LLVM-MCA-BEGIN",
            *(one for each in block for one in _one_by_one(_for_assembler(each.text))),
            "# LLVM-MCA-END",
        )
    ]
    options = f"-mtriple={target.triple}", f"-mcpu={target.cpu}", f"-mattr={target.features}"
    views = f"-iterations={repeats}", "-instruction-info=0", "-resource-pressure=0"
    report = output_of(tool("llvm-mca"), *options, *views, stdin="\n".join(lines).encode() + b"\n")
    cycles = np.array(re.findall(rb"Total Cycles: +(\d+)", report), int)
    assert len(cycles) == len(blocks)
    return cycles / repeats


def estimate(target: Target, job: Job, listed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = link_driver(target, Path(folder))
        code = disassemble(target, program)
        step_address = next(each.address for each in code if each.function == "platecam_step")
        rows, plates = _count_blocks(target, program, job, step_address)
    place = {each.address: i for i, each in enumerate(code)}
    spans, which = np.unique(rows[:, 1:3], axis=0, return_inverse=True)
    blocks = [code[place[address] :][:length] for address, length in spans.tolist()]
    runs = np.zeros((len(job.frames), len(blocks)))
    np.add.at(runs, (rows[:, 0], which.ravel()), rows[:, 3])
    busy, mhz = runs[plates > 0], CLOCKS_MHZ[target.name]
    overlapped, drained = price(target, blocks, _REPEATS), price(target, blocks, 1)

    print(f"{target.name} at {mhz} MHz, {job.reader} reader; a plate is followed in {len(busy)} of {len(runs)} frames")
    print(f"{'':34}{'mean':>8}{'worst':>8}{'no plate':>10}")
    for name, cost in (
        ("million instructions", spans[:, 1] / 1e6),
        ("million cycles", overlapped / 1e6),
        ("ms", overlapped / mhz / 1e3),
        ("ms, pipeline drained at each block", drained / mhz / 1e3),
    ):
        idle = (runs[plates == 0] @ cost).sum() / max(1, len(runs) - len(busy))
        print(f"{name:34}{(busy @ cost).mean():8.2f}{(runs @ cost).max():8.2f}{idle:10.2f}")
    shares = busy.sum(axis=0) * overlapped / (busy @ overlapped).sum()
    by_function: Counter[str] = Counter()
    for block, share in zip(blocks, shares, strict=True):
        by_function[block[0].function] += share
    print(", ".join(f"{name} {share:.1%}" for name, share in by_function.most_common(16)))
    for i in np.argsort(-shares)[:listed]:
        print(f"\n{blocks[i][0].function}: {shares[i]:.1%}, {len(blocks[i])} instructions, {overlapped[i]:.0f} cycles")
        print("\n".join(f"    {_for_assembler(each.text)}" for each in blocks[i]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+", choices=CLOCKS_MHZ)
    parser.add_argument("--reader", choices=READERS, default="fused")
    parser.add_argument("--blocks", type=int, default=0, help="list the code of this many of the costliest blocks")
    add_clip_options(parser)
    args = parser.parse_args()
    job = Job(chosen_frames(args), args.reader)
    for name in args.targets:
        estimate(TARGETS[name], job, args.blocks)


if __name__ == "__main__":
    main()
