"""What a running process uses, from Linux's /proc."""

import os
from pathlib import Path


def mib(pid: int, field: str) -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) / 1024


def alone_mib(pids: list[int]) -> float:
    """What PSS would add up to with no other process around: all private memory, and each file's pages once."""
    anonymous, files = 0, dict[tuple[str, ...], int]()
    for pid in pids:
        for words in map(str.split, Path(f"/proc/{pid}/smaps").read_text().splitlines()):
            if not words[0].endswith(":"):
                mapping = tuple(words[2:5])  # offset, device, inode
            elif words[0] == "Rss:":
                resident = int(words[1])
            elif words[0] == "Anonymous:":
                anonymous += int(words[1])
                files[mapping] = max(files.get(mapping, 0), resident - int(words[1]))
    return (anonymous + sum(files.values())) / 1024


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def threads_and_descriptors(pid: int) -> tuple[int, int]:
    return len(os.listdir(f"/proc/{pid}/task")), len(os.listdir(f"/proc/{pid}/fd"))
