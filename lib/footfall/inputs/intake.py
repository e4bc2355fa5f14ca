"""The one mechanism that knows what is new in an input's files, be they hits, events or logs.

Here files are matched to sources, so that a cursor skips the bytes that were read before, under any name. `repeats`
then catches the records that come again in other bytes, because files were joined, split, sorted or edited. An input
takes these steps:

    intake.survey(found)                   which files have changed, and what format each is in
    readings = intake.readings()           a `Reading` for each file that may hold something new
    batch = intake.sift(pieces, …)         which records of some pieces of those files are new
    intake.accept(batch)                   once they are stored, in the order in which they were sifted
    version = intake.memory.save()         to be committed with them
"""

import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path

import numpy as np

from footfall.core.errors import InputError
from footfall.core.messages import say
from footfall.core.text import blaming
from footfall.inputs import files
from footfall.inputs.content import Content, Cursor, digest, furthest_reached
from footfall.inputs.files import Found
from footfall.inputs.marks import NO_TIME, Marks
from footfall.inputs.memory import Memory, Options, Source
from footfall.inputs.readings import Batch, Reading
from footfall.inputs.repeats import Sifter

STAMPS_KEPT = 8
# Given a file and the settings in force for it: its "format", and the value of each setting that its records depend on.
# None if it holds nothing yet.
Recognise = Callable[[Content, Options], Options | None]


class UnknownFormat(InputError):
    """The file is not of this input's kind at all. In a folder, it is named once and passed over."""


class Intake:
    def __init__(
        self,
        memory: Memory,
        root: Path,
        recognise: Recognise,
        asked: Options,
        is_editable: bool,
        on_unreadable: Callable[[Path], AbstractContextManager[None]] = blaming,
        label: Callable[[Path], object] | None = None,
    ) -> None:
        """`asked` has the settings that the user gave.

        Where `is_editable`, a change anywhere in a file is noticed, a file keeps the other settings that it was read
        with, and its records can be withdrawn.
        `label` gives what a file's path adds to its records. Files with different labels are never copies.
        """
        self.memory, self.is_editable, self._on_unreadable = memory, is_editable, on_unreadable
        self._label = label
        self.changed: dict[Path, Options] = {}
        self._real_folder = cache(os.path.realpath)
        self._stamps_waiting: dict[Cursor, list[str]] = {}
        self._root, self._recognise, self._asked = f"{os.path.realpath(root)}/", recognise, asked
        self._method = digest(json.dumps(asked, sort_keys=True).encode())[:6]
        self._by_stamp = {stamp: source for source in memory.sources.values() for stamp in source.stamps}
        self._by_head: dict[str, dict[Cursor, Source]] = {}
        self._held: set[int] = set()  # the sources that this run's files were seen to hold
        self.sift = Sifter(memory, is_editable, self.is_in_place).sift
        for source in memory.sources.values():
            self.note(source, source.cursor)

    def place_of(self, path: Path) -> str:
        real = os.path.realpath(path) if path.is_symlink() else os.path.join(self._real_folder(path.parent), path.name)  # noqa: PTH118
        return real.removeprefix(self._root)

    def path_of(self, source: Source) -> Path:
        return Path(self._root, source.path)

    def _stamp(self, status: os.stat_result) -> str:
        """With other settings, a file must be looked at again."""
        return digest(f"{files.stamp_of(status)}:{status.st_ino}".encode())[:12] + self._method

    def holder(self, path: Path) -> Source | None:
        """The source of a file that has not changed since it was read to its end."""
        return self._by_stamp.get(self._stamp(path.stat()))

    def is_in_place(self, source: Source) -> bool:
        """Does some file still hold it? Ask after the last reading for the final answer."""
        if source.number in self._held:
            return True
        path = self.path_of(source)
        stamp = self._stamp(path.stat()).removesuffix(self._method) if path.is_file() else None
        return bool(stamp) and any(known.startswith(str(stamp)) for known in source.stamps)

    def note(self, source: Source, cursor: Cursor) -> None:
        """Say how far a source has been read, so that a copy among the later files is skipped that far."""
        if cursor.length:
            self._by_head.setdefault(cursor.head, {})[cursor] = source

    def survey(self, found: Iterable[Found], has_others: bool = False) -> list[Source]:
        """Recognise each changed file, so that a refusal comes before anything is stored.

        Returns the sources whose files are now to be read with other options. Withdraw them before `readings`.
        `has_others` says that the caller has left out files which it knows to be of this input.
        """
        passed_over, refusals, corrected = set(self.memory.passed_over), {}, []
        for path, is_named in found:
            try:
                with self._on_unreadable(path):
                    stamp = self._stamp(path.stat())
                    if source := self._by_stamp.get(stamp):
                        self._hold(source, path)
                    elif is_named or stamp not in passed_over:
                        with path.open("rb") as file:
                            corrected += self._look_at(Content(path, file))
            except UnknownFormat as refusal:
                if is_named:
                    raise
                refusals[stamp] = refusal
        if refusals and not self.changed and not self._held and not has_others:
            raise next(iter(refusals.values()))
        for stamp, reason in refusals.items():
            say(f"Passed over: {reason}")
            self.memory.passed_over.append(stamp)
        return corrected

    def _look_at(self, content: Content) -> list[Source]:
        if not content.opening.strip():
            return []
        earlier = self._earlier(content) if self.is_editable else None
        settings = (earlier.options if earlier else {}) | self._asked
        # An encoding that was named for one file must not garble those beside it.
        was_utf8 = earlier and earlier.options.get("encoding") == "utf-8"
        if was_utf8 and settings["encoding"] != "utf-8" and content.is_utf8():
            settings["encoding"] = "utf-8"
        if (options := self._recognise(content, settings)) is None:
            return []
        self.changed[content.path] = options
        return [earlier] if earlier and earlier.options != options else []

    def _earlier(self, content: Content) -> Source | None:
        """The source as which a file was read before: at this place, or else with these bytes."""
        place, alike = self.place_of(content.path), self._alike(content)
        at_place = next((source for source in alike.values() if source.path == place), None)
        if at_place or not alike:
            return at_place
        cursor, _ = furthest_reached(content, alike, self.is_editable)
        return alike[cursor] if cursor else None

    def readings(self) -> Iterator[Reading]:
        """One for each changed file that holds bytes which were not read before."""
        for path, options in self.changed.items():
            with self._on_unreadable(path), path.open("rb") as file:
                if reading := self._reading(Content(path, file), options):
                    yield reading

    def _alike(self, content: Content) -> dict[Cursor, Source]:
        found = {cursor: source for head in content.heads for cursor, source in self._by_head.get(head, {}).items()}
        if label := self._label:
            own = label(content.path.resolve())
            found = {cursor: source for cursor, source in found.items() if label(self.path_of(source)) == own}
        return {cursor: source for cursor, source in found.items() if source.path}  # and so was not withdrawn

    def _reading(self, content: Content, options: Options) -> Reading | None:
        place, stamp, alike = self.place_of(content.path), self._stamp(content.status), self._alike(content)
        cursor, goes_on = furthest_reached(content, alike, self.is_editable) if alike else (None, True)
        repeated: set[int] = set()
        if cursor:
            source = alike[cursor]
            has_moved_on = any(
                other is source and (later.length, later.records) > (cursor.length, cursor.records)
                for later, other in alike.items()
            )
            if cursor.is_spent and not goes_on and not has_moved_on:
                self._hold(source, content.path)
                self._add_stamp(source, cursor, stamp)
                return None
            is_copy = has_moved_on or (source.path != place and self.is_in_place(source))
            self._held.add(source.number)
            if not is_copy:
                return Reading(content, source, cursor, options, place, stamp)
            repeated = {source.number, *source.repeats}  # a copy that has gone its own way is a source of its own
        source = self.memory.new_source(place, options)
        self._held.add(source.number)
        return Reading(content, source, Cursor(), options, place, stamp, repeated)

    def _hold(self, source: Source, path: Path) -> None:
        if not self.is_in_place(source):
            source.path = self.place_of(path)
        self._held.add(source.number)

    def _add_stamp(self, source: Source, cursor: Cursor, stamp: str) -> None:
        """A file counts as read only once the source's records up to its cursor have been accepted."""
        if source.cursor == cursor:
            source.stamps = [*source.stamps, stamp][-STAMPS_KEPT:]
            self._by_stamp[stamp] = source
        else:
            self._stamps_waiting.setdefault(cursor, []).append(stamp)

    def accept(self, batch: Batch) -> None:
        self.memory.keep(batch.sheets)
        for piece, rows in batch.by_piece():
            reading, source = piece.reading, piece.reading.source
            if piece.cursor != source.cursor:
                source.stamps = []
            source.path, source.cursor = reading.place, piece.cursor
            source.given += int(np.count_nonzero(batch.marks.is_given[rows]))
            times = np.append(batch.marks.at_us[rows], [source.first_us, source.last_us])
            if len(times := times[times != NO_TIME]):
                source.first_us, source.last_us = int(times.min()), int(times.max())
            source.repeats = sorted({*source.repeats, *reading.believed} - {source.number})
            self.memory.sources[source.number] = source
            for stamp in self._stamps_waiting.pop(piece.cursor, []) + [reading.stamp] * piece.is_last:
                self._add_stamp(source, piece.cursor, stamp)

    def withdraw(self, sources: Collection[Source]) -> Marks:
        """Forget what these sources hold, but for what another file that is still there holds too."""
        staying = {number for number, source in self.memory.sources.items() if self.is_in_place(source)}
        numbers = {source.number for source in sources} & self.memory.sources.keys()
        forgotten = self.memory.withdraw(numbers, staying - numbers)
        self._held -= numbers
        self._by_stamp = {stamp: source for stamp, source in self._by_stamp.items() if stamp in source.stamps}
        for cursors in self._by_head.values():
            for cursor in [cursor for cursor, source in cursors.items() if source.number in self.memory.sources]:
                if not cursors[cursor].cursor.length:
                    del cursors[cursor]
        return forgotten

    def source_in(self, path: Path, nothing_more: bool = False) -> Source | None:
        """The source whose bytes a file starts with."""
        with suppress(OSError), path.open("rb") as file:
            alike = self._alike(content := Content(path, file))
            cursor, goes_on = furthest_reached(content, alike, self.is_editable)
            if cursor and not (goes_on and nothing_more):
                return alike[cursor]
        return None

    def named(self, name: str) -> list[Source]:
        """The sources that a user means by a file's path, or by its name alone."""
        path, sources = Path(name).expanduser(), [source for source in self.memory.sources.values() if source.path]
        found = [source for source in sources if source.path == self.place_of(path)]
        if not found and path.is_file():
            found = list(filter(None, [self.source_in(path)]))
        found = found or [source for source in sources if f"/{source.path}".endswith(f"/{name}")]
        if len(places := sorted({source.path for source in found})) > 1:
            raise InputError(f"Several files were named {name}: {', '.join(places[:5])}. Give the path of one.")
        return found
