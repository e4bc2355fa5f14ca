"""Keep a workspace's event files sessionised, reading only those that are new or changed.

`data/sessionised/` holds a Parquet file for each entry, and `_spans/` their spans. The folder is replaced whole, and
its state names the version of the intake's memory that goes with it, so a kill leaves both as they were.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import date
from itertools import chain
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from footfall.core import atomic
from footfall.core.errors import InputError
from footfall.core.messages import counted
from footfall.core.state import write_state
from footfall.formats import forgotten
from footfall.inputs import files
from footfall.inputs.intake import Intake
from footfall.inputs.marks import Flags, Ints, among
from footfall.inputs.memory import Memory, Source
from footfall.inputs.tally import save_lines
from footfall.sessions import arrivals, edits, folding, format1, row_marks, tallies
from footfall.sessions.entries import SPANS, Entry, Unfolded
from footfall.sessions.files import write_parquet
from footfall.sessions.folding import Day
from footfall.sessions.keys import Columns
from footfall.sessions.rule import Rule
from footfall.sessions.sources import partitions_of
from footfall.sessions.staging import Stager
from footfall.sessions.stored import LOCK, STATE, columns_of, memory_of, state_of
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

ENTRY_FORMAT = 2  # raise it when entries store more, and the next run folds them all again


@dataclass(frozen=True)
class Update:
    files_read: int
    files_repaired: int
    rows: int
    rows_without_session: int

    def __str__(self) -> str:
        repaired = f" and updated the session ids in {counted(self.files_repaired, 'stored file')}"
        return (
            f"read {counted(self.files_read, 'event file')}{repaired if self.files_repaired else ''}; "
            f"{counted(self.rows, 'row')} in all, {self.rows_without_session:,} with no visitor or no time"
        )


def update_events(workspace: Workspace) -> Update:
    found = _find(workspace)
    with _changing(workspace) as change:
        files_read = change.read(found)
        has_had_rows = change.forgotten and any(each.cursor.records for each in change.intake.memory.sources.values())
        if not change.kept and not change.unfolded and not has_had_rows:
            raise InputError(f"There are no rows in {', '.join(map(str, workspace.settings.events))}.")
        entries, repaired = change.commit()
    workspace.keep_zone()
    workspace.remember(events_read_on=str(workspace.today()))
    totals = sum(entry.rows for entry in entries), sum(entry.rows_without_session for entry in entries)
    return Update(files_read, repaired, *totals)


def forget_file(workspace: Workspace, name: str) -> int | None:
    """Take back the rows that an event file gave, and return their number. None if no such file is known."""
    if not (workspace.sessionised / STATE).exists():
        return None
    with _changing(workspace, keeps_method=True) as change:
        if not (sources := change.intake.named(name)):
            return None
        rows = change.withdraw(sources)
        change.commit()
    return rows


def forget_visitor(workspace: Workspace, digest: str) -> int:
    """Erase a visitor's rows, and return their number."""
    with workspace.lock(LOCK):
        forgotten.add(workspace, digest)
        if not (workspace.sessionised / STATE).exists():
            with workspace.scratch("events"):  # which clears what a killed first run left there
                return 0
        with _changing(workspace, keeps_method=True) as change:
            change.commit()
    return change.erased


def _find(workspace: Workspace) -> list[files.Found]:
    """What the workspace wrote itself is no input, though a folder or a glob may take it in."""
    data, own = workspace.data, ["intake", "lines", "scratch", "locks", "workspace.json"]
    outputs = [workspace.sessionised, workspace.marts, workspace.warehouse, workspace.podcast, workspace.reports]
    outputs += [workspace.web_state, workspace.checks_state, workspace.last_run, workspace.forgotten]
    outputs += [data / name for name in own]
    prefixes = tuple(f"{path.resolve()}/" for path in outputs)
    found = files.find_with_archives(workspace.settings.events)
    return [file for file in found if not f"{os.path.realpath(file.path)}/".startswith(prefixes)]


@contextmanager
def _changing(workspace: Workspace, keeps_method: bool = False) -> Iterator["Change"]:
    with workspace.lock(LOCK), workspace.scratch("events") as work:
        yield Change(workspace, work, keeps_method)


class Change:
    """The stored events on their way from one state to the next. Nothing shows until `commit`."""

    def __init__(self, workspace: Workspace, work: Path, keeps_method: bool) -> None:
        """With `keeps_method`, the stored rule and columns hold, whatever the settings say."""
        self._workspace, self._folder, self._work = workspace, workspace.sessionised, work
        state, settings = state_of(workspace), workspace.settings
        rule, columns = Rule.of_workspace(workspace), columns_of(workspace)
        if keeps_method:
            rule, columns = Rule(**state["method"][0]), Columns(**state["method"][1] | {"encoding": "utf-8"})
        self._rule, self._columns, self._stager = rule, columns, Stager(work, rule, columns)
        # Buckets and marks come from DuckDB's hash, which may differ between its versions.
        self._method = [asdict(rule), asdict(columns), duckdb.__version__, ENTRY_FORMAT]
        # Under other column names, a file that was passed over is looked at again.
        asked = {"columns": f"{columns.visitor} {columns.time}"}
        asked |= {"encoding": settings.encoding} if "encoding" in settings.model_fields_set else {}
        memory = memory_of(workspace, state)
        self.intake = Intake(memory, workspace.root, self._stager.recognise, asked, True, label=partitions_of)
        self.kept: list[Entry] = []
        self.unfolded: list[Unfolded] = []
        self._stale: list[Entry] = []
        self._days: list[Day] = []
        if format1.is_format1(state):
            self.unfolded = format1.adopt(state, workspace.root, self._folder, self.intake, rule, columns)
        elif state.get("method") == self._method:
            self.kept = [Entry(**entry) for entry in state["entries"]]
            self._days = [Day(*day) for day in state["days"]]
        elif state.get("entries"):
            self.unfolded = [self._reopened(Entry(**entry)) for entry in state["entries"]]
            self._renew_marks()
        self.forgotten = forgotten.digests(workspace)
        # Under another method, another column may be the visitor.
        is_done = state.get("forgotten", []) == self.forgotten and not self.unfolded
        self.erased = 0 if is_done or not self.forgotten else self._erase_forgotten()

    def _erase_forgotten(self) -> int:
        """Delete the rows of forgotten visitors, and their marks. Returns the number of rows."""
        tickets = self._delete(lambda some: arrivals.rows_of_visitors(some.file, self.forgotten))
        row_marks.drop(self.intake.memory, tickets)
        return len(tickets)

    def _delete(self, rows_of: Callable[[Unfolded], Flags | None]) -> Ints:
        """Returns the rows' tickets. `rows_of` gives None for an entry that is to stay as it is."""
        deleted, kept = [np.empty(0, np.int64)], {entry.name for entry in self.kept}
        everything, self.unfolded = chain(self.unfolded, map(self._reopened, list(self.kept))), []
        for some in everything:
            if (goes := rows_of(some)) is None:
                self.unfolded += [] if some.entry.name in kept else [some]
                continue
            if some.entry.name in kept:
                self.kept.remove(some.entry)
                self._stale.append(some.entry)
            deleted.append(some.tickets[goes])
            if not goes.all():
                file = arrivals.rewritten(some.file, ~goes, self._work)
                self.unfolded.append(Unfolded(some.entry, file, some.tickets[~goes]))
        return np.concatenate(deleted)

    def _reopened(self, entry: Entry) -> Unfolded:
        return Unfolded(entry, entry.reopen(self._folder, self._rule, self._columns), entry.tickets(self._folder))

    def _renew_marks(self) -> None:
        marked = [part for some in self.unfolded for part in row_marks.mark_rows(some.file, some.entry.names)]
        at_us, mark, _ = map(np.concatenate, zip(*marked, strict=True))
        row_marks.renew(self.intake.memory, np.concatenate([some.tickets for some in self.unfolded]), at_us, mark)

    def read(self, found: list[files.Found]) -> int:
        """Take in what is new or edited, and return the number of files that were read."""
        self.withdraw(self.intake.survey(found))
        fresh, files_read = [], 0
        for staged in self._stager.stage(self.intake):
            if new := arrivals.take_in(self.intake, staged, self._work, self.forgotten):
                self.unfolded.append(new)
            fresh += [member.reading.source for member in staged.members if not member.reading.start.records]
            files_read += len(staged.members)
        self.withdraw(edits.replaced_sources(self.intake, fresh))
        return files_read

    def withdraw(self, sources: list[Source]) -> int:
        """Delete the rows that only these sources hold, and return their number."""
        if not sources or not len(going := self.intake.withdraw(sources).tickets()):
            return 0
        self._delete(lambda some: goes if (goes := among(some.tickets, going)).any() else None)
        return len(going)

    def commit(self) -> tuple[list[Entry], int]:
        """Returns all entries, and the number of earlier ones in which a session moved."""
        folder, draft, rule = self._folder, self._work / "draft", self._rule
        entries, days, repaired = self.kept, self._days, []
        if is_changed := bool(self.unfolded or self._stale or not self.kept):
            (draft / SPANS).mkdir(parents=True)
            added = folding.fold(self.unfolded, draft, rule)
            entries, times = self.kept + added, folding.unsettled(self._stale + added, self.kept, rule)
            repaired = folding.rejoin(self.kept, added, times, folder, draft, rule)
            days = folding.count_days(days, entries, times, draft, rule)
            self._write_rows(added, repaired, draft)
        state = {"method": self._method, "entries": [*map(vars, entries)], "days": days, "forgotten": self.forgotten}
        write_state((draft if is_changed else folder) / STATE, state | {"memory": self.intake.memory.save()})
        if is_changed:
            atomic.replace_folder(draft, folder)
        self.intake.memory.sweep()
        _publish(self._workspace, days, entries, self.intake.memory)
        return entries, len(repaired)

    def _write_rows(self, added: list[Entry], repaired: list[Entry], draft: Path) -> None:
        written = added + repaired
        sources = [some.file for some in self.unfolded]
        sources += [entry.reopen(self._folder, self._rule, self._columns) for entry in repaired]
        write_parquet(sources, [entry.parts(draft) for entry in written], [entry.output(draft) for entry in written])
        for entry in self.kept:
            if not entry.output(draft).exists():
                atomic.share(entry.output(self._folder), entry.output(draft))


def _publish(workspace: Workspace, days: list[Day], entries: list[Entry], memory: Memory) -> None:
    save_lines(workspace, "events", tallies.lines_of(entries, memory))
    if not days and not any(workspace.sessionised.glob("*.parquet")):
        marts.withdraw(workspace, "event_days", "event_hours")
        return
    schema = pa.schema({"date": pa.date32()} | dict.fromkeys(Day._fields[1:], pa.int64()))
    rows = [day._asdict() | {"date": date.fromisoformat(day.date)} for day in days]
    marts.publish_changes(workspace, "event_days", pa.Table.from_pylist(rows, schema))
    marts.publish_changes(workspace, "event_hours", tallies.hours_of(entries))
