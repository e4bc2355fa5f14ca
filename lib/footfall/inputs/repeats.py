"""Which of a file's records were delivered before, in another file.

An equal mark need not mean the same record: two listeners can fetch one episode in the same second, and a double
click makes two equal rows. So unless a record has an identity of its own, a match is believed only of a source that
shares too much with the file for chance to explain.
"""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from footfall.core.messages import counted, say
from footfall.inputs.marks import NO_TIME, Flags, Ints, Marks, among, times_in
from footfall.inputs.memory import Memory, Source
from footfall.inputs.readings import Batch, Piece, Reading

FEW = 3  # fewer matches than this can always be chance
MANY, RARE = 100, 1000  # it takes many records to show that twins are rare: under one in a thousand
MOST, SOME = 0.8, 0.1


class Sifter:
    def __init__(self, memory: Memory, is_editable: bool, is_in_place: Callable[[Source], bool]) -> None:
        self._memory, self._is_editable, self._is_in_place = memory, is_editable, is_in_place
        self._repeated: set[int] = set()  # the sources that this run's files were found to repeat
        self._lengths: dict[int, int] = {}  # by source, the records sifted up to now

    def sift(self, pieces: list[Piece], at_us: Ints, mark: Ints, is_unique: Flags, is_record: Flags) -> Batch:
        """Find the new records. Each array has an entry for each line or row of the pieces.

        `mark` is equal for the same record. `is_unique` is set where it also tells that record from any other, and
        `is_record` is not set for what needs no accounting, such as a blank line.
        """
        counts = [piece.length for piece in pieces]
        self._lengths |= {piece.reading.source.number: piece.cursor.records for piece in pieces}
        source = np.repeat(np.array([piece.reading.source.number for piece in pieces], np.int64), counts)
        record = np.concatenate([np.arange(piece.length) + piece.cursor.records - piece.length + 1 for piece in pieces])
        batch = Batch(pieces, marks := Marks(at_us, mark, source, record, is_record.copy()), [])
        own = pieces[0].reading.sheets if len(pieces) == 1 else set()
        known = self._memory.sheets.overlapping((marks if is_record.all() else marks[is_record]).spans(), but=own)
        may_repeat = among(mark, known.mark[known.is_given]) if len(known) else np.zeros(len(mark), bool)
        if len(pieces) > 1:
            order = np.argsort(mark, kind="stable")
            may_repeat[order[1:]] |= (np.diff(mark[order]) == 0) & (np.diff(source[order]) != 0)
        for piece, rows in batch.by_piece():
            if (may_repeat[rows] & is_record[rows]).any():
                places = np.flatnonzero(is_record[rows]) + rows.start
                spans, before = marks[places].spans(), marks[: rows.start]
                earlier = Marks.joined([known.within(spans), before[is_record[: rows.start]].within(spans)])
                marks.is_given[places] = ~self._repeats(piece.reading, marks[places], is_unique[places], earlier)
        kept = is_record if self._is_editable else marks.is_given
        batch.sheets.extend(self._memory.sheets.write(marks if kept.all() else marks[kept]))
        own.update(sheet.name for sheet in batch.sheets)
        return batch

    def _repeats(self, reading: Reading, fresh: Marks, is_unique: Flags, held: Marks) -> Flags:
        # Equal records within one file are taken as they come.
        held = held[(held.source != reading.source.number) | (held.record <= reading.start.records)]
        known = held[held.is_given]
        believed = believed_sources(fresh, is_unique, known, partial(self._size_if_gone, reading, fresh))
        if self._is_editable:
            believed |= self._small_overlaps(reading, fresh, known[~among(known.source, np.array([*believed], int))])
        if reading.source.path != reading.place:
            # A file that goes on under a new name with records that it had already was joined to a copy.
            believed.update(known.source[among(known.mark, fresh.mark[is_unique])].tolist())
        # A broken record has only its text to go by. It is a repeat if the rest of its source is being repeated.
        is_stray = (known.at_us == NO_TIME) & among(known.mark, fresh.mark)
        reading.believed |= believed | (self._repeated & set(known.source[is_stray].tolist()))
        self._repeated |= reading.believed
        is_repeat = find_repeats(fresh, is_unique, known, reading.believed)
        return is_repeat | _doubled_by_joining(reading, fresh, is_repeat, held) if self._is_editable else is_repeat

    def _size_if_gone(self, reading: Reading, fresh: Marks, number: int) -> int | None:
        """The records of a source that no file holds any more, and which may so have become these."""
        source = self._memory.sources.get(number)
        if not source or self._is_in_place(source):
            return None
        # A log that merely follows another can begin in the second in which that one ended, with a like request.
        only_follows = not self._is_editable and fresh.at_us.min() >= source.last_us and number not in self._repeated
        is_edited = source.path == reading.place and source.given == len(fresh)
        return None if only_follows and not is_edited else source.given

    def _small_overlaps(self, reading: Reading, fresh: Marks, known: Marks) -> set[int]:
        """A row or two are evidence where they are all that one of two files holds, or holds of the shared time."""
        known = known[known.at_us != NO_TIME]
        shared, believed = known[among(known.mark, fresh.mark)], set()
        for number in set(shared.source.tolist()) - reading.believed - {reading.source.number}:
            rows = shared[shared.source == number]
            is_whole = among(fresh.mark, rows.mark).all() and len(fresh) == self._lengths[reading.source.number]
            is_whole |= len(rows) == (self._lengths.get(number) or self._memory.sources[number].cursor.records)
            if not is_whole and len(rows) < np.count_nonzero(known.source == number):  # it has others in this time
                continue
            if (is_whole and len(np.unique(rows.mark)) > 1) or are_beyond_chance(rows, fresh):
                believed.add(number)
            else:
                say(
                    f"{reading.path} shares {'two rows' if len(rows) > 1 else 'one row'} with an earlier file. That "
                    "may be chance, so both count. If not, edit the file, or delete it and run "
                    "`footfall forget --file`."
                )
        return believed


def _doubled_by_joining(reading: Reading, fresh: Marks, is_repeat: Flags, held: Marks) -> Flags:
    """Of the records that come more often than they were given, those that a join of earlier files explains.

    A join doubles all that one file gave, if a copy went in too, or all that one file shared with the others.
    """
    if is_repeat.all() or not (is_extra := ~is_repeat & among(fresh.mark, fresh.mark[is_repeat])).any():
        return np.zeros(len(fresh), bool)
    part = 2 * held.source + held.is_given
    is_doubled = ~among(part, part[~among(held.mark, fresh.mark[is_extra])])
    is_explained = is_extra & among(fresh.mark, held.mark[is_doubled])
    if twins := int(np.count_nonzero(is_extra & ~is_explained & (fresh.at_us != NO_TIME))):
        say(
            f"{reading.path} repeats an earlier file, with {counted(twins, 'extra duplicate')}. Equal rows can be "
            "real, so each counts. If not, run `footfall forget --file` on it, and then remove the duplicates."
        )
    return is_explained


def _twins(marks: Ints) -> int:
    return len(marks) - len(np.unique(marks))


def believed_sources(
    fresh: Marks, is_unique: Flags, known: Marks, size_if_gone: Callable[[int], int | None]
) -> set[int]:
    """The sources among the known marks of which the fresh ones are, in part, a delivery again.

    `size_if_gone` gives the number of records of a source that no file holds any more.
    """
    sources, source = np.unique(known.source, return_inverse=True)
    # A copy has a record as often as the original, or a multiple of that if copies were joined.
    in_fresh, in_known = times_in(known.mark, fresh.mark), times_in(known.mark, known.mark)
    is_shared, is_dated = in_fresh > 0, known.at_us != NO_TIME
    agrees = is_shared & (in_fresh % in_known == 0) & is_dated

    def by_source(flags: Flags) -> Ints:
        return np.bincount(source[flags], minlength=len(sources))

    shared, agreeing, held = by_source(is_shared), by_source(agrees), by_source(is_dated)
    is_enough = len(np.unique(known.mark[agrees])) >= FEW
    is_all_known = bool(np.all(times_in(fresh.mark, fresh.mark) <= times_in(fresh.mark, known.mark)))
    times = known.at_us[is_dated]
    overlapping = np.count_nonzero((fresh.at_us >= times.min()) & (fresh.at_us <= times.max())) if len(times) else 0
    # Marks that repeat within a file show how often they would match by chance.
    chance = FEW + 4 * (_twins(fresh.mark) + _twins(known.mark[is_dated]))

    is_believed = by_source(among(known.mark, fresh.mark[is_unique]) & (known.source != fresh.source[0])) > 0
    is_believed |= is_all_known and len(np.unique(fresh.mark)) >= FEW
    is_believed |= is_enough and agreeing.sum() >= MOST * overlapping
    is_believed |= is_enough & (agreeing >= MOST * held) & (agreeing > 0)
    is_believed |= (agreeing >= chance) & (agreeing >= SOME * np.minimum(held, overlapping))
    believed = set(sources[is_believed & (shared > 0)].tolist())
    # A file of a few records gives no such evidence. But if the other has gone, it was cut up, joined or edited.
    for place in np.flatnonzero(~is_believed & (shared > 0) & (shared < FEW)).tolist():
        size = size_if_gone(int(sources[place]))
        if size is not None and 2 * shared[place] >= min(size, len(fresh)):
            believed.add(int(sources[place]))
    return believed


def are_beyond_chance(shared: Marks, fresh: Marks) -> bool:
    """An export "from the last time on" repeats a record. A cut between twins looks the same, but needs twins."""
    has_fractions = np.all(shared.at_us % 1_000_000)
    return RARE * _twins(fresh.mark) < len(fresh) and bool(has_fractions or len(fresh) >= MANY)


def find_repeats(fresh: Marks, is_unique: Flags, known: Marks, believed: Collection[int]) -> Flags:
    """For each fresh record, whether one of the believed sources gave it."""
    given = times_in(fresh.mark, known.mark[among(known.source, np.array(list(believed), np.int64))])
    order = np.argsort(fresh.mark, kind="stable")
    earlier_twins = np.empty(len(fresh), np.int64)
    earlier_twins[order] = np.arange(len(fresh)) - np.searchsorted(fresh.mark[order], fresh.mark[order])
    is_repeat = earlier_twins < given
    # A record that comes more often than it was given has a new twin, unless many do: then copies were joined.
    is_extra = (given > 0) & ~is_repeat
    extras, repeats = len(np.unique(fresh.mark[is_extra])), len(np.unique(fresh.mark[is_repeat]))
    are_copies = extras == repeats or extras >= max(FEW, SOME * repeats)
    return np.asarray(is_repeat | (is_extra & (is_unique | are_copies)))
