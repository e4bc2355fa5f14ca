"""Which of a file's records were delivered before, in another file.

An equal mark need not mean the same record: two listeners can fetch one episode in the same second, and a double
click makes two equal rows. So unless a record has an identity of its own, a match is believed only of a source that
shares too much with the file for chance to explain.
"""

from collections.abc import Callable, Collection

import numpy as np

from footfall.inputs.marks import NO_TIME, Flags, Ints, Marks, among, times_in

FEW = 3  # fewer matches than this can always be chance
MANY = 100  # so many records with no two equal show that twins are rare
MOST, SOME = 0.8, 0.1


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


def just_meet(fresh: Marks, other: Marks) -> bool:
    """Whether the other's records in the fresh ones' time are all shared, and at their first or last instant."""
    times = fresh.at_us[fresh.at_us != NO_TIME]
    return bool(among(other.mark, fresh.mark).all() and np.isin(other.at_us, [times.min(), times.max()]).all())


def are_beyond_chance(shared: Marks, fresh: Marks) -> bool:
    """An export "from the last time on" repeats a record. A cut between twins looks the same, but needs twins."""
    has_fractions = np.all(shared.at_us % 1_000_000)
    return not _twins(fresh.mark) and bool(has_fractions or len(fresh) >= MANY)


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
