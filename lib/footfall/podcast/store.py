"""What counting keeps between runs, committed as one.

A run writes new files under its own version number, and then replaces `state.json`, which names the files in use. So
what was read and the figures always agree, wherever a run is killed. Files that it no longer names are then deleted.
"""

import secrets
import threading
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from footfall.core import atomic, clock, engine
from footfall.core.errors import FootfallError
from footfall.core.state import read_state, write_state
from footfall.inputs.memory import Memory
from footfall.podcast import format1
from footfall.podcast.facts import FACT
from footfall.podcast.fingerprints import Tallies
from footfall.podcast.rows import LABELLED, ROW, Labels, Rows
from footfall.workspace.folder import Workspace

_REMEDY = "Restore {} from a backup. Or move it away, and the next run counts the logs that are still there."


@dataclass
class KeptRows:
    """The requests in one day's windows, kept while more can join them."""

    read_us: int
    version: int = 0
    count: int = 0
    labels: dict[int, str] = field(default_factory=dict)  # by the numbers that the rows use
    blanked: int = 0  # the version whose addresses were blanked


@dataclass
class State:
    """Days are numbers since 1970-01-01: in UTC for salts, and in the workspace's zone for all else."""

    version: int = 0
    origin: str = field(default_factory=lambda: secrets.token_hex(8))  # tells this history from one begun afresh
    method: dict[str, str] = field(default_factory=dict)
    memory: int = 0  # the version of what the intake remembers
    unmarked: list[int] = field(default_factory=list)  # its sources that were counted before lines had marks
    tallies: Tallies = field(default_factory=dict)
    unparsed: dict[int, dict[str, Any]] = field(default_factory=dict)  # each source's `Tally` of such lines
    open_from: int = 0  # the first day that is provisional
    closed: list[int] = field(default_factory=list)
    salts: dict[int, tuple[str, int]] = field(default_factory=dict)  # with the time at which each was made
    rows: dict[int, KeptRows] = field(default_factory=dict)
    facts: dict[int, int] = field(default_factory=dict)  # the version of each day's file
    approximate: list[int] = field(default_factory=list)
    estimated: list[int] = field(default_factory=list)  # the days with windows whose bytes were added up
    tenants: list[str] = field(default_factory=list)
    tenants_version: int = 0
    is_remake_due: bool = False  # the kept rows can give finer facts than were made of them


def _by_number(stored: dict[str, Any]) -> dict[int, Any]:
    return {int(key): tuple(value) if isinstance(value, list) else value for key, value in stored.items()}


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self.folder = workspace.podcast
        self._file, remedy = self.folder / "state.json", _REMEDY.format(self.folder)
        atomic.private_folder(self.folder)
        stored = read_state(self._file, remedy, "facts")
        try:
            self.memory = Memory(self.folder / "intake", stored.get("memory", 0), remedy)
            self.state = state = State(**format1.converted(stored, self.memory) if "streams" in stored else stored)
            for name in ("tallies", "unparsed", "salts", "rows", "facts"):
                setattr(state, name, _by_number(getattr(state, name)))
            state.rows = {day: KeptRows(**rows) for day, rows in state.rows.items()}  # type: ignore[arg-type]
            for rows in state.rows.values():
                rows.labels = _by_number(rows.labels)  # type: ignore[arg-type]
        except (TypeError, ValueError, AttributeError, KeyError):
            raise FootfallError(f"{self._file} is damaged. {remedy}") from None
        self._lock = threading.Lock()
        self._read_us: dict[int, int] = {}

    def begin(self) -> None:
        self._sweep()
        self.state.version += 1

    def salt_of(self, utc_day: int) -> str:
        with self._lock:
            return self.state.salts.setdefault(utc_day, (secrets.token_hex(16), clock.to_us(clock.now())))[0]

    def kept_rows(self, day: int, labels: Labels) -> Rows:
        kept, rows = self.state.rows[day], self._read_rows(day)
        numbers = np.zeros(1 + max(kept.labels), np.int32)
        numbers[list(kept.labels)] = [labels.number(text) for text in kept.labels.values()]
        for name in LABELLED:
            rows[name] = numbers[rows[name]]
        return rows

    def clear_rows(self, day: int) -> None:
        """Before they are kept anew. They are no younger for that."""
        if kept := self.state.rows.pop(day, None):
            self._read_us[day] = kept.read_us

    def close(self, days: Iterable[int]) -> None:
        self.state.closed = sorted({*self.state.closed, *(day for day in days if self.state.rows.pop(day, None))})

    def keep_rows(self, day: int, rows: Rows, labels: Labels) -> None:
        read_us = self._read_us.get(day) or clock.to_us(clock.now())
        kept = self.state.rows.setdefault(day, KeptRows(read_us, self.state.version))
        kept.count += len(rows)
        for name in LABELLED:
            kept.labels |= {number: labels.texts[number] for number in np.flatnonzero(np.bincount(rows[name])).tolist()}
        self._write_rows(day, rows, "ab")

    def blank_addresses(self, day: int, before_us: int) -> None:
        """Drop the hashes under a salt that is being destroyed."""
        kept = self.state.rows[day]
        if kept.blanked != kept.version:
            rows = self._read_rows(day)
            rows["address"][rows["at_us"] < before_us] = 0
            kept.version = kept.blanked = self.state.version
            self._write_rows(day, rows, "wb")

    def _read_rows(self, day: int) -> Rows:
        kept = self.state.rows[day]
        path = self.folder / f"{day}-{kept.version}.rows"
        if not path.exists() or path.stat().st_size != kept.count * ROW.itemsize:
            raise FootfallError(f"{path} is damaged. `footfall podcast --recount` makes it again from the logs.")
        return np.fromfile(path, ROW)

    def _write_rows(self, day: int, rows: Rows, mode: str) -> None:
        path = self.folder / f"{day}-{self.state.version}.rows"
        path.touch(0o600)
        with path.open(mode) as file:
            file.write(rows.data)

    def read_facts(self, days: Iterable[int]) -> pa.Table:
        parts = [FACT.empty_table()]
        for day in days:
            if day in self.state.facts:
                path = self.folder / f"{day}-{self.state.facts[day]}.facts"
                try:
                    with pq.ParquetFile(path) as file:
                        facts = file.read(use_threads=False)
                except (pa.ArrowInvalid, OSError):
                    raise FootfallError(
                        f"{path} is damaged. `footfall podcast --recount` makes it again from the logs."
                    ) from None
                parts.append(facts if "hour" in facts.column_names else format1.converted_facts(facts))
        return pa.concat_tables(parts)

    def write_facts(self, facts: pa.Table, days: Collection[int]) -> None:
        """Replace these days' facts."""
        facts = facts.sort_by("day")
        numbers = facts["day"].to_numpy()

        def write(day: int) -> None:
            start, end = np.searchsorted(numbers, [day, day + 1])
            pq.write_table(facts[start:end], self.folder / f"{day}-{self.state.version}.facts", write_statistics=False)

        list(engine.in_parallel(write, days))
        self.state.facts |= dict.fromkeys(days, self.state.version)

    def carried_lines(self, day: int) -> Any:
        """Ids of the lines from a day on that belong to earlier days' windows."""
        facts = self.read_facts([day - 2, day - 1])
        return facts["label"].filter(pc.equal(facts["measure"], "carried")).cast(pa.int64()).to_numpy()

    def commit(self) -> None:
        self.state.memory = self.memory.save()
        for path in self.folder.glob(f"*-{self.state.version}.*"):
            atomic.sync(path)
        write_state(self._file, vars(self.state) | {"rows": {day: vars(kept) for day, kept in self.state.rows.items()}})
        self._file.chmod(0o600)
        self._sweep()

    def _sweep(self) -> None:
        self.memory.sweep()
        named = {f"{day}-{kept.version}.rows" for day, kept in self.state.rows.items()}
        named |= {f"{day}-{version}.facts" for day, version in self.state.facts.items()}
        for path in self.folder.iterdir():
            if path.suffix in (".rows", ".facts", ".draft") and path.name not in named:
                path.unlink()
