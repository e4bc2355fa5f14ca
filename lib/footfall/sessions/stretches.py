"""Stretches of time. They confine the work on a change to its neighbourhood, however far off a stray row lies."""

from collections.abc import Iterable

import numpy as np

from footfall.inputs.marks import Flags, Ints

Stretch = tuple[int, int]  # its first and last microsecond


def merged(first_us: Ints, last_us: Ints, silence_us: int) -> list[Stretch]:
    """The fewest stretches that cover these, in order, where only a longer silence than that parts two."""
    if not len(first_us):
        return []
    first_us, last_us = np.sort(first_us), np.sort(last_us)
    ends = np.flatnonzero(first_us[1:] - last_us[:-1] > silence_us)
    return list(zip(first_us[np.append(0, ends + 1)].tolist(), last_us[np.append(ends, -1)].tolist(), strict=True))


def bounds(stretches: Iterable[Stretch]) -> tuple[Ints, Ints]:
    first_us, last_us = np.array(list(stretches), np.int64).reshape(-1, 2).T
    return first_us, last_us


def meet(first_us: Ints, last_us: Ints, stretches: list[Stretch]) -> Flags:
    """Which of some stretches overlap any of these, which are in order."""
    starts, ends = bounds(stretches)
    return np.searchsorted(ends, first_us) < np.searchsorted(starts, last_us, "right")
