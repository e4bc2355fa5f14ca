"""What a run notices in passing about how the podcast is hosted. It is said once, and never stored."""

import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from footfall.inputs.marks import Flags, Ints
from footfall.podcast.layout import site_name


class Asked(NamedTuple):
    """What a block's lines asked for."""

    code: Ints  # for each line, its place in the others
    hosts: Sequence[str]
    paths: Sequence[str]
    tenant: Ints  # a label, or 0 for no episode
    is_passed_over: Flags  # audio for which `podcast.media_path` has no place


class Example(NamedTuple):
    weight: float
    path: str
    status: int


class Clues:
    def __init__(self) -> None:
        self.examples: dict[int, Example] = {}  # by outcome: the path with the most bytes, or else the most lines
        self.statuses: Counter[int] = Counter()  # of requests for episodes that were not served
        self.passed_over, self.passed_over_path = 0, ""
        self.hosts: dict[int, set[str]] = defaultdict(set)  # by the tenant's label
        self._lock = threading.Lock()

    def note(self, asked: Asked, outcome: Ints, status: Ints, size: Ints, is_served: Flags, has_passed: Flags) -> None:
        weights = 1.0 + np.where(is_served, size.clip(0), 0)
        passed_over = np.flatnonzero(asked.is_passed_over[asked.code] & is_served)
        with self._lock:
            for kind in np.flatnonzero(np.bincount(outcome)).tolist():
                lines = np.flatnonzero(outcome == kind)
                by_path = np.bincount(asked.code[lines], weights[lines])
                line = lines[np.argmax(asked.code[lines] == by_path.argmax())]
                example = Example(by_path.max(), asked.paths[asked.code[line]], int(status[line]))
                self.examples[kind] = max(example, self.examples.get(kind, example))
            statuses, counts = np.unique(status[~is_served & (asked.tenant[asked.code] != 0)], return_counts=True)
            self.statuses.update(dict(zip(statuses.tolist(), counts.tolist(), strict=True)))
            if len(passed_over):
                self.passed_over += len(passed_over)
                self.passed_over_path = asked.paths[asked.code[passed_over[0]]]
            used = np.flatnonzero(np.bincount(asked.code[has_passed])).tolist()
            for tenant, host in {(int(asked.tenant[place]), asked.hosts[place]) for place in used}:
                self.hosts[tenant].update(filter(None, [site_name(host)]))
