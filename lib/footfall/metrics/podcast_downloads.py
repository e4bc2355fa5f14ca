"""Downloads under any cut, from the smallest table that has it.

Format 1 stored a day's countries, its hours and its episodes apart. Such a day is coarse: it answers any cut that lies
within one table. A cut across tables keeps its total, under `NOT_STORED`, and a segment across tables is refused.
"""

from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from footfall.core.clock import name_days
from footfall.core.errors import InputError
from footfall.core.messages import counted
from footfall.metrics.podcast_rows import DIMENSIONS, DOWNLOAD_TABLES, Reader, dimensions_of, listed
from footfall.metrics.question import NOT_STORED, Figures, Question
from footfall.metrics.segment import Condition
from footfall.podcast.imported import HISTORY
from footfall.workspace import marts

_FINE = "podcast_downloads"
_REMEDY = "`footfall podcast --recount` makes the finer cut for the days whose logs remain."


def downloads(reader: Reader, question: Question) -> Figures:
    asked = {*question.by, *question.segment.dimensions}
    columns = list(dict.fromkeys([*question.by, *(("tenant", "episode") if "episode" in asked else ())]))
    notes = _unreleased(reader, question) if "age_days" in asked else []
    table = next(name for name in DOWNLOAD_TABLES if asked <= dimensions_of(name))
    if table == _FINE:
        rows, coarse_notes, _ = _across_tables(reader, question, columns)
        notes += coarse_notes
    else:
        rows = reader.rows(table, columns, question.segment)
    if "episode" in asked and "tenant" not in question.by:
        notes += _shared_episodes(reader, rows)
    query = f"SELECT {listed(question.by)} coalesce(sum(amount), 0)::BIGINT AS downloads FROM rows GROUP BY ALL"
    return Figures(reader.query(query, rows=rows), tuple(notes))


def _across_tables(reader: Reader, question: Question, columns: list[str]) -> Figures:
    held = {name: dimensions_of(name) for name in DOWNLOAD_TABLES if name != _FINE}
    all_days, fine_days, parts = _days(reader.table("episode_stats")), set[date](), []
    if marts.has(reader.workspace, _FINE):  # it comes with the first count after an upgrade
        stored = reader.table(_FINE)
        is_coarse = pc.and_(stored["hour"].is_null(), pc.not_equal(stored["client_name"], HISTORY))
        fine_days = _days(stored) - _days(stored.select(["date"]).filter(is_coarse))
        parts.append(_on(reader.rows(_FINE, columns, question.segment), fine_days))
        if all_days <= _days(stored):
            held[_FINE] = dimensions_of(_FINE) - {"country", "hour"}
    if parts and all_days <= fine_days:
        return Figures(parts[0])

    # Of the tables that can apply most of the segment, the one that has most of the cut.
    wanted = set(question.segment.dimensions)
    table = max(held, key=lambda name: (len(held[name] & wanted), len(held[name].intersection(question.by))))
    conditions = [condition for condition in question.segment if condition.dimension in held[table]]
    known = [name for name in columns if name in held[table]]
    coarse = _on(reader.rows(table, known, conditions), all_days - fine_days)
    days = name_days(sorted(_days(coarse)))
    if len(coarse) and not wanted <= held[table]:
        raise InputError(
            f"The downloads of {days} were not stored by {' and '.join(sorted(wanted - {'tenant'}))} together, so "
            f"those with {question.segment} are not known. Ask for other days, or for less. {_REMEDY}"
        )
    lacking = [name for name in columns if name not in known]
    for name in lacking:
        blank = pa.scalar(None, pa.int64()) if DIMENSIONS[name].is_number else NOT_STORED
        coarse = coarse.append_column(name, pa.repeat(blank, len(coarse)))
    rows = pa.concat_tables([*parts, coarse], promote_options="permissive")
    if not len(coarse) or not (uncut := [name for name in question.by if name in lacking]):
        return Figures(rows)
    shown = " and ".join(f"{name} is {'empty' if DIMENSIONS[name].is_number else NOT_STORED}" for name in uncut)
    return Figures(rows, (f"The downloads of {days} were not stored with this cut, so their {shown}. {_REMEDY}",))


def _days(rows: pa.Table) -> set[date]:
    return set(rows["date"].unique().to_pylist())


def _on(rows: pa.Table, days: set[date]) -> pa.Table:
    return rows.filter(marts.is_on(rows, days))


def _unreleased(reader: Reader, question: Question) -> list[str]:
    """A release date is never guessed, so some downloads may have no age."""
    held = dimensions_of("episode_stats") - {"age_days"}
    conditions: list[Condition] = [condition for condition in question.segment if condition.dimension in held]
    rows = reader.rows("episode_stats", ["tenant", "episode", "age_days"], conditions)
    ageless = rows.filter(rows["age_days"].is_null())
    if not len(ageless):
        return []
    remedy = "Name the show's feed in `podcast.feeds`, and run `footfall podcast` again."
    if len(ageless) == len(rows):
        raise InputError(f"age_days needs release dates, and none of these episodes has one. {remedy}")
    episodes = counted(len(ageless.group_by(["tenant", "episode"]).aggregate([])), "episode")
    fate = "are left out" if "age_days" in question.segment.dimensions else "have an empty age_days"
    return [f"The downloads of {episodes} with no release date {fate}. {remedy}"]


def _shared_episodes(reader: Reader, rows: pa.Table) -> list[str]:
    query = (
        "SELECT episode FROM rows WHERE episode <> $blank GROUP BY ALL HAVING count(DISTINCT tenant) > 1 ORDER BY ALL"
    )
    shared = reader.query(query, {"blank": NOT_STORED}, rows=rows)["episode"].to_pylist()
    if not shared:
        return []
    named = ", ".join(map(repr, shared[:3])) + (f" and {len(shared) - 3:,} more" if len(shared) > 3 else "")
    return [f"Several tenants have an episode called {named}, and these are added together. Cut by tenant too."]
