"""Run by test_bounds.py, in a process of its own with NUMBA_BOUNDSCHECK=1 and allocation counting."""

import sys

import cv2
import numpy as np
from numba.core.runtime import rtsys

from engine.scenes import car, scene
from platecam.core.results import READERS, Settings
from platecam.engine.wrapper import Engine

faults = []
sys.unraisablehook = faults.append  # where an IndexError from inside a C entry ends up

rng = np.random.default_rng(0)
plates = [
    scene(car("ZG 4736-KT", two_rows=two), x, y) for two in (False, True) for x, y in ((176, 144), (20, 5), (345, 283))
]
found = 0
Engine(8, 8)
allocations = rtsys.get_allocation_stats().alloc
for width, height in [(1, 1), (1, 300), (300, 1), (2, 3), (7, 9), (47, 11), (63, 65), (129, 33), (353, 287), (640, 97)]:
    noise = rng.integers(0, 256, (height, width), np.uint8)
    stripes = cv2.resize(noise[::9, ::3], (width, height), interpolation=cv2.INTER_NEAREST)
    pictures = [0 * noise, 0 * noise + 255, noise, stripes]
    pictures += [cv2.resize(picture, (width, height)) for picture in plates + [plates[0][115:175, 115:240]]]
    for reader in READERS:
        engine = Engine(width, height, Settings(reader))
        for picture in pictures:
            found += len(engine.read(picture))
            for _ in range(4):
                found += len(engine.step(picture, timed=True))
print(len(faults), rtsys.get_allocation_stats().alloc - allocations, found, *(fault.exc_value for fault in faults[:3]))
