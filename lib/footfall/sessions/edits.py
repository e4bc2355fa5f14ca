"""Which of the files that have gone were edited into new ones, so that their rows must be taken back.

The rows of a file that was merely deleted stay. An edit shows in the path, or in rows with the same visitor and time.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from footfall.core.messages import counted, say
from footfall.inputs.intake import Intake
from footfall.inputs.marks import NO_TIME, Flags, Marks, among
from footfall.inputs.memory import Memory, Source
from footfall.inputs.repeats import FEW, MOST
from footfall.sessions.row_marks import visits_of


def replaced_sources(intake: Intake, fresh: list[Source]) -> list[Source]:
    """Those of which the fresh sources are the edited versions. Ask once every file has been read."""
    if not fresh:
        return []
    memory, replaced = intake.memory, []
    gone = {number: old for number, old in sorted(memory.sources.items()) if old.path and not intake.is_in_place(old)}
    last_at = {old.path: old for old in gone.values()}
    for new in fresh:
        if before := last_at.get(new.path):
            del gone[before.number]
            rows, old_rows = memory.marks_of([new.number]), memory.marks_of([before.number])
            if _is_sequel(rows, old_rows):
                say(f"{new.path} now holds later events than before. The earlier ones are kept as well.")
            elif len(rows) or not new.cursor.records:  # or else all its rows are a forgotten visitor's
                replaced.append(before)
                if lost := _trimmed_off(intake, new, rows, old_rows):
                    say(
                        f"{new.path} has lost its earliest {counted(lost, 'row')}. That counts as an edit, so they are "
                        "taken back. To keep them, put them in a file of their own beside it."
                    )
    return replaced + list(_renamed(memory, gone, fresh))


def _is_sequel(new: Marks, old: Marks) -> bool:
    """As after a rotation whose archive is gone. A stray date does not decide, nor a row that is equal by chance."""
    new, old = new[new.at_us != NO_TIME], old[old.at_us != NO_TIME]
    if not len(new) or not len(old):
        return False
    is_later = new.at_us > np.quantile(old.at_us, 0.9, method="lower")
    shared = max(among(visits_of(old), visits_of(new)).mean(), among(visits_of(new), visits_of(old)).mean())
    return bool(is_later.mean() > 0.5 and shared < 0.1)


def _trimmed_off(intake: Intake, new: Source, rows: Marks, old: Marks) -> int:
    """How many rows went from a file's start, if none went elsewhere. They may have been cleared out, not wrong."""
    old = old[old.at_us != NO_TIME]
    is_kept = among(old.mark, rows.mark)
    if not len(lost := old[~is_kept]) or new.first_us not in old.at_us[is_kept] or lost.at_us.max() > new.first_us:
        return 0
    others, sources = intake.memory.sheets.overlapping(lost.spans()), intake.memory.sources
    staying = [number for number in np.unique(others.source).tolist() if intake.is_in_place(sources[number])]
    return int(np.count_nonzero(~among(lost.mark, others.mark[among(others.source, np.array(staying, np.int64))])))


def _renamed(memory: Memory, gone: dict[int, Source], fresh: list[Source]) -> Iterator[Source]:
    """Those that were edited and also got another path."""
    first_us, last_us = min(new.first_us for new in fresh), max(new.last_us for new in fresh)
    if not any(old.first_us <= last_us and first_us <= old.last_us for old in gone.values()):
        return
    new = memory.marks_of([source.number for source in fresh])
    old = memory.marks_of(gone.keys() & np.unique(memory.sheets.overlapping(new.spans()).source).tolist())
    old = old[np.argsort(old.source, kind="stable")]
    # For each old row, a fresh source with the same visitor and time, or 0.
    heir = pa.array(new.source).take(pc.index_in(visits_of(old), pa.array(visits_of(new)))).fill_null(0).to_numpy()
    is_kept = among(old.mark, new.mark)
    is_changed = ~is_kept & among(visits_of(old), visits_of(new[new.is_given]))
    for number in np.unique(old.source[~is_kept]).tolist():
        rows = slice(*np.searchsorted(old.source, [number, number + 1]))
        if np.mean(is_kept[rows] | is_changed[rows]) >= 0.5:
            heirs = [memory.sources[other] for other in np.unique(heir[rows]).tolist() if other]
            if _was_edited(gone[number], heirs, old[rows], is_kept[rows], is_changed[rows]):
                yield gone[number]


def _was_edited(old: Source, heirs: list[Source], rows: Marks, is_kept: Flags, is_changed: Flags) -> bool:
    """The `heirs` hold most of its rows, as they were or with other values, but not all of them as they were."""
    first_us, last_us = min(heir.first_us for heir in heirs), max(heir.last_us for heir in heirs)
    if first_us > old.first_us and last_us > old.last_us:  # the next export of, say, the last seven days
        return False
    if _stem(old) in map(_stem, heirs) and first_us <= old.first_us:
        return True
    if (found := np.count_nonzero(is_kept | is_changed)) < FEW:
        return False
    if is_changed.any():
        # Events of another kind can come at the same instants, but not one for one.
        is_edit = is_kept.mean() >= 0.5 or found >= MOST * max(len(rows), sum(heir.cursor.records for heir in heirs))
    else:
        is_edit = len(heirs) == 1 and _was_weeded(rows, is_kept, heirs[0])
    if is_edit:
        say(f"{heirs[0].path} is an edited {old.name}, and replaces its rows.")
    else:
        say(
            f"{old.path} has gone, and {heirs[0].path} has only some of its rows. The others stay. "
            f"To take them back, run `footfall forget --file {old.name}`."
        )
    return bool(is_edit)


def _was_weeded(rows: Marks, is_kept: Flags, heir: Source) -> bool:
    """A few rows are missing from its midst. An end, or a large part, may have been split off and deleted."""
    kept, missing = rows[is_kept], rows[~is_kept]
    is_amid = (missing.record > kept.record.min()) & (missing.record < kept.record.max())
    # As when the first or the last row got another visitor.
    has_stand_in = np.isin(missing.at_us, np.setdiff1d([heir.first_us, heir.last_us], kept.at_us))
    return bool(is_kept.mean() >= MOST and 2 * len(kept) >= heir.cursor.records and np.any(is_amid | has_stand_in))


def _stem(source: Source) -> str:
    """Its name without what compression, rotation or another format would change."""
    return source.name.partition(".")[0]
