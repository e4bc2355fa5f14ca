"""Count on each day what its checks need. Days that were loaded but not yet sessionised have fewer counts."""

from collections import Counter
from dataclasses import replace
from datetime import date
from functools import cached_property

from footfall.core import clock
from footfall.core.engine import sql
from footfall.warehouse import checks as layers
from footfall.warehouse.checks import ON_DAYS, Subject
from footfall.warehouse.findings import Finding, Rows
from footfall.warehouse.schema import EVENT_KEY
from footfall.web import verdicts
from footfall.web.built import FORMAT, Built, Mark
from footfall.web.checked import Counts
from footfall.web.meaning import meaning_of
from footfall.web.survey import marks_of
from footfall.workspace import marts
from footfall.workspace.settings import Web


class Census:
    """Each part is counted when a check first asks for it, so a query that fails is that check's failure."""

    def __init__(self, subject: Subject, built: Built) -> None:
        self._subject, self._built, self._workspace = subject, built, subject.workspace
        # Under the settings with which the sessions were built, which need not be this command's.
        is_built = built.built_as == FORMAT
        self._meaning = meaning_of(Web.model_validate(built.method[-1]) if is_built else self._workspace.settings.web)

    @cached_property
    def events(self) -> list[Counts]:
        subject = self._subject
        rows = subject.by_day(sql("warehouse/check_queries/days", key=", ".join(EVENT_KEY)), zone=self._workspace.zone)
        found = {row["date"]: Counts(**row) for row in rows}
        return [replace(found.get(day, Counts(day)), lost_lines=subject.scope.lost[day]) for day in subject.scope.days]

    @cached_property
    def _reused(self) -> Rows:
        return layers.reused_ids(self._subject, sum(day.stored_rows for day in self.events))

    @cached_property
    def _shared(self) -> Rows:
        query, days = self._meaning.sql("check_queries/shared_orders"), self._subject.scope.days
        return self._subject.warehouse.rows(query, days=days, many=verdicts.MANY_VISITORS, **self._meaning.values)

    def no_duplicates(self) -> Finding:
        """Unlike a day's own verdict, it also sees an id under days that are far apart."""
        if (found := verdicts.no_duplicates(self.events)).offenders:
            return found
        rows, ids = sum(day.stored_rows for day in self.events), sum(row["ids"] for row in self._reused)
        return verdicts.reused_ids(rows, ids, self._reused)

    def order_ids(self) -> Finding:
        """Unlike a day's own verdict, it also sees an id whose visitors came on different days."""
        shared = [{name: row[name] for name in ("counter", "id", "visitors")} for row in self._shared]
        return verdicts.shared_orders(len(shared), shared)

    def whole(self) -> list[Counts]:
        """Only what does not depend on which other days were checked with a day."""
        reused: Counter[date] = Counter()
        for row in self._reused:
            first, last = date.fromisoformat(row["first_day"]), date.fromisoformat(row["last_day"])
            reused.update(dict.fromkeys((first, last), row["ids"]) if last - first <= clock.DAY else {})
        shared = Counter(day for row in self._shared for day in row["crowded_days"])
        return [replace(day, reused_ids=reused[day.date], shared_orders=shared[day.date]) for day in self.sessions]

    @cached_property
    def sessions(self) -> list[Counts]:
        if not (days := self._sessionised()):
            return self.events
        stored, covered, started = (
            self._subject.by_day(self._meaning.sql(f"check_queries/{name}"), **self._meaning.values)
            for name in ("events", "covered", "started")
        )
        visits = self._subject.by_day(sql("web/check_queries/visits"))
        columns = {
            "counted_events": _per_day(stored, "events"),
            "left_out": _per_day(stored, "left_out"),
            "excluded": self._excluded("events"),
            "with_visitor": _per_day(stored, "known"),
            "in_sessions": _per_day(covered, "known"),
            "with_visit_id": _per_day(visits, "sessions"),
            "agreeing": _per_day(visits, "agreeing"),
        }
        mismatches = self._mismatches(days, stored, covered, started)

        def with_sessions(counts: Counts) -> Counts:
            own: dict = {name: values[counts.date] for name, values in columns.items()}
            return replace(counts, is_sessionised=True, mismatches=mismatches[counts.date], **own)

        return [with_sessions(counts) if counts.date in mismatches else counts for counts in self.events]

    def _sessionised(self) -> list[date]:
        """Rows that vanished do not make a day pending; rows that arrived do, and rows that a load took back."""
        built, days = self._built, self._subject.scope.days
        if built.unfinished or built.built_as != FORMAT:
            return []
        marks = marks_of(self._subject.warehouse, ON_DAYS, days=days)
        has_receipts = not self._workspace.settings.warehouse.attach
        intact = {day.date: day.distinct_keys for day in self.events if has_receipts and not day.lost_lines}

        def has_changed(day: date) -> bool:
            now, then = marks.get(day, Mark()), built.marks[day]
            return now.rows > then.rows or now.newest_ms > then.newest_ms or intact.get(day, then.events) < then.events

        return [day for day in days if day in built.marks and not has_changed(day)]

    def _excluded(self, column: str) -> Counter[date]:
        return Counter({day: mark.excluded.get(column, 0) for day, mark in self._built.marks.items()})

    def _mismatches(self, days: list[date], stored: Rows, covered: Rows, started: Rows) -> dict[date, str]:
        """For each day, the figures that differ from what its events give."""

        def published(name: str, column: str) -> Counter[date]:
            rows = marts.read_days(self._workspace, name, days)
            return _per_day(rows.select({"date", column, "model"}.intersection(rows.column_names)).to_pylist(), column)

        def kept(rows: Rows, column: str) -> Counter[date]:
            return _per_day(rows, column) - self._excluded(column)

        pairs = {"events in sessions": (_per_day(stored, "known"), _per_day(covered, "known"))}
        if self._workspace.settings.web.sample == 1:
            pairs |= {
                "daily_traffic.events": (kept(stored, "events"), published("daily_traffic", "events")),
                "daily_traffic.sessions": (kept(started, "sessions"), published("daily_traffic", "sessions")),
                "sources.sessions": (kept(started, "sessions"), published("sources", "sessions")),
                "pages.views": (kept(stored, "views"), published("pages", "views")),
            }
        stored_ids, covered_ids = _per_day(stored, "mark"), _per_day(covered, "mark")

        def on(day: date) -> str:
            differing = [
                f"{figure} is {actual[day]:,} and not {expected[day]:,}"
                for figure, (expected, actual) in pairs.items()
                if expected[day] != actual[day]
            ]
            return "; ".join(differing) or ("" if stored_ids[day] == covered_ids[day] else "sessions hold other events")

        return {day: on(day) for day in days}


def _per_day(rows: Rows, column: str) -> Counter[date]:
    sums: Counter[date] = Counter()
    for row in rows:
        sums[row["date"]] += row[column] if row.get("model", "session") == "session" else 0
    return sums
