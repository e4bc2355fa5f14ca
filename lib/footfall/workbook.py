"""The Python API: a workspace's tables, queries, charts and stages, in a line each."""

import inspect
from collections.abc import Collection, Iterable
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from footfall.core.clock import as_day
from footfall.core.errors import InputError, no_attribute, plain_errors
from footfall.core.frames import frame_of
from footfall.core.messages import say
from footfall.metrics import ask
from footfall.metrics.segment import Where
from footfall.report.scope import Scope
from footfall.workspace import marts, queries
from footfall.workspace.folder import Workspace, enclosing_workspace
from footfall.workspace.settings import read_settings

if TYPE_CHECKING:
    from footfall.podcast.count import Counted
    from footfall.report.charts import Chart
    from footfall.report.editor import Pages
    from footfall.warehouse.load import Loaded
    from footfall.web.validate import Results

Day = date | str | None
When = date | str | int | None
Paths = str | Path | Iterable[str | Path] | None
COHORTS = ("day", "week")


@plain_errors
def open(
    workspace: str | Path = ".",
    params: str | Path | None = None,
    *,
    date: Day = None,
    timezone: str | None = None,
    hits: Paths = None,
    events: Paths = None,
    logs: Paths = None,
    **settings: Any,
) -> "Workbook":
    """Open a workspace. It is created only if an input is named.

        book = footfall.open("site", date="2026-06-14")
        book = footfall.open("new", hits="hits/*.jsonl", sessions={"gap": "20m"})

    Any setting can be a keyword. These override the params file, which defaults to the workspace's own.
    """
    root = (enclosing_workspace() or workspace) if str(workspace) == "." else workspace
    settings |= {"date": date, "timezone": timezone, "hits": hits, "events": events, "logs": logs}
    chosen = read_settings(Path(params) if params else None, workspace=root, **settings)
    return Workbook(Workspace(chosen) if chosen.has_input else Workspace.to_read(chosen))


def _plain(parameters: dict[str, Any]) -> dict[str, Any]:
    """Values taken from a DataFrame, as the engines accept them. There a day is a Timestamp at midnight."""

    def plain(value: Any) -> Any:
        if isinstance(value, pd.Timestamp):
            return value.date() if value == value.normalize() and not value.tz else value.to_pydatetime()
        return value.tolist() if hasattr(value, "tolist") else value

    return {name: plain(value) for name, value in parameters.items()}


class Workbook:
    """A workspace's figures, tables and stages. Type `book.` and Tab for the calls; `catalogue()` lists the figures.

        book.metrics("visitors", by="device", period="7d")

    It holds no connection and no lock between calls, so an open notebook never blocks a scheduled run.
    """

    def __init__(self, workspace: Workspace, inputs: Collection[str] = marts.RECORDS) -> None:
        self.workspace, self.settings = workspace, workspace.settings
        self._inputs = inputs  # whose days it chooses from
        self._day: date | None = None

    if not TYPE_CHECKING:  # which would take any name for an attribute

        def __getattr__(self, name):
            raise no_attribute("A workbook", name, dir(self))

    def __repr__(self) -> str:
        return "<Workbook on the sample>" if self.workspace.is_demo else f"<Workbook in {self.workspace.root}>"

    @property
    def day(self) -> date:
        """The reported day, or a range's last. If none was set and yesterday has no data, the newest day that has it.

            book.mart("daily_traffic", book.day, book.day)

        Once there is data it stays the same, though midnight passes or more arrives.
        """
        day = self._day or marts.day_shown(self.workspace, self._inputs)
        if any(marts.has(self.workspace, table) for table, _ in marts.RECORDS.values()):
            self._day = day
        return day

    @property
    def days(self) -> list[date]:
        """The reported days: the range if one was given, or else just `day`.

        book.mart("daily_traffic", book.days[0], book.days[-1])
        """
        return self.workspace.reported_days() if self.settings.date_to else [self.day]

    def marts(self) -> list[str]:
        """The names of the published tables.

        "daily_traffic" in book.marts()
        """
        return marts.names(self.workspace)

    def mart(
        self, name: str, first: Day = None, last: Day = None, counter: int | None = None, tenant: str | None = None
    ) -> pd.DataFrame:
        """A published table, whole or between two days. `marts()` names them, and `catalogue()` their columns.

        book.mart("daily_traffic", first="2026-06-01", last=book.day)
        """
        rows = marts.read(self.workspace, str(name), as_day(first), as_day(last))
        return frame_of(marts.by_tenant(marts.by_counter(rows, counter), tenant))

    def sql(self, query: str, *, write: bool = False, **parameters: Any) -> pd.DataFrame:
        """Ask the warehouse. A parameter is written as `{name:Type}`. Nothing is changed without `write`.

            book.sql("SELECT count() FROM dds.session_dist WHERE date = {day:Date}", day=book.day)

        `SHOW TABLES` lists its tables. For the published ones, use `query`.
        """
        from footfall.warehouse.adhoc import stream

        parts = list(stream(self.workspace, str(query), _plain(parameters) or None, write))
        return frame_of(pa.concat_tables(parts)) if parts else pd.DataFrame()

    def query(self, query: str, **parameters: Any) -> pd.DataFrame:
        """Ask DuckDB about the published tables and `sessionised`. A parameter is written as `$name`.

            book.query("SELECT sum(visitors) FROM daily_traffic WHERE date = $day", day=book.day)

        `SHOW TABLES` lists them. For single events and sessions in the warehouse, use `sql`.
        """
        from footfall.warehouse import schema

        others = [table.dist for table in schema.ALL if self.workspace.has_hits]
        return frame_of(queries.ask(self.workspace, str(query), _plain(parameters), others))

    def recent_events(self, limit: int = 200_000) -> pd.DataFrame:
        """`visitor` and `time` of the reported day's hits, or else of the newest event file's last rows.

        footfall.sessionise(book.recent_events(), gap="10m")
        """
        if self.workspace.has_hits:
            return self._view("visitor_times", self.day, max(limit, 1))
        from footfall.sessions.stored import newest_keys

        return frame_of(newest_keys(self.workspace, max(limit, 1)))

    def metrics(
        self,
        metrics: str | Iterable[str],
        by: str | Iterable[str] | None = None,
        period: When = None,
        where: Where = None,
        compare: str | None = None,
        model: str = "session",
        conversion: str = "purchase",
    ) -> pd.DataFrame:
        """Any figures, with a column for each dimension and then one for each metric. `catalogue()` lists them.

        book.metrics(["visitors", "revenue"], by="device", period="2026-06", where={"campaign": "summer*"})

        `compare` is "previous" or "year". `model` says which touch a session's source is, and `conversion` which step
        converts. What is missing, provisional or left out is printed, and kept in the result's `attrs`.
        """
        answer = ask.ask(self.workspace, self.day, metrics, by, period, where, compare, model, conversion)
        for note in answer.notes:
            say(note)
        frame = frame_of(answer.rows)
        frame.attrs = answer.facts()
        return frame

    def catalogue(self) -> pd.DataFrame:
        """Every metric, dimension, published table and column, with a line on what it means.

        book.catalogue().query("kind == 'metric'")
        """
        from footfall.metrics.catalogue import catalogue

        return frame_of(catalogue(self.workspace))

    def funnel(
        self,
        steps: Iterable[str],
        first: Day = None,
        last: Day = None,
        counter: int | None = None,
        period: When = None,
        where: Where = None,
    ) -> "Chart":
        """Sessions that took your steps in order, by default over all days.

        book.funnel(["/product/*", "add_to_cart", "purchase"], period="2026-W23", where={"device": "phone"})

        A step is an event type, a path that may end in `*`, or `goal:ID`.
        """
        from footfall.report import journeys

        scope = Scope.of(
            self.workspace, self.day, period, where, counter=counter, first=first, last=last, default="all"
        )
        return journeys.funnel(self.workspace, scope, [steps] if isinstance(steps, str) else list(map(str, steps)))

    def retention(
        self,
        begins: str = "",
        returns: str = "",
        period: When = None,
        last: Day = None,
        counter: int | None = None,
        where: Where = None,
        cohort: str = "day",
    ) -> "Chart":
        """Cohorts by the day or week in which they first took one step, and how many later took another.

        book.retention("add_to_cart", "purchase", period="2026-06", where={"source": "email"}, cohort="week")

        An empty step is any event. With no period, or with "day" or "week" as the period, it ends on the reported day.
        """
        from footfall.report import journeys

        if period in COHORTS:
            period, cohort = None, str(period)
        if cohort not in COHORTS:
            raise InputError(f"A cohort is a 'day' or a 'week', not {cohort!r}.")
        last = last or (None if period else self.day)
        scope = Scope.of(self.workspace, self.day, period, where, counter=counter, last=last)
        return journeys.retention(self.workspace, scope, begins, returns, cohort)

    def headlines(
        self, day: Day = None, period: When = None, where: Where = None, only: str | None = None, **dimensions: Any
    ) -> pd.DataFrame:
        """The report's headline figures, as it shows them. The arguments are those of `charts`.

        book.headlines(period="2026-06", where={"device": "phone"})
        """
        from footfall.report.asked import headlines_of

        sections = headlines_of(self.workspace, self._scope(day, period, where, dimensions), only)
        for alert in (alert for section in sections for alert in section.alerts if alert.level != "note"):
            say(alert.text)
        rows = [
            (section.title, line.name, line.covers, line.text, line.change_text, line.comparison_text)
            for section in sections
            for line in section.headlines
        ]
        columns = ["section", "figure", "period", "value", "change", "compared"]
        return pd.DataFrame(rows, columns=columns).set_index(["section", "figure"])

    def charts(
        self, day: Day = None, period: When = None, where: Where = None, only: str | None = None, **dimensions: Any
    ) -> dict[str, "Chart"]:
        """The report's charts by name: all, or `only` "web" or "podcast". Any dimension can be a keyword.

        book.charts(period="2026-W24", tenant="fjellprat")
        """
        from footfall.report.asked import charts_of

        return charts_of(self.workspace, self._scope(day, period, where, dimensions), only)

    def chart(
        self,
        name: str,
        day: Day = None,
        period: When = None,
        where: Where = None,
        only: str | None = None,
        **dimensions: Any,
    ) -> "Chart":
        """One of `charts`. Its `.rows` are the numbers, and `.figure()` is a matplotlib figure.

        book.chart("sources", period="30d", device="phone")
        """
        from footfall.report.asked import charts_of

        return charts_of(self.workspace, self._scope(day, period, where, dimensions), only, str(name))[name]

    def report(self, out: str | Path, period: When = None, where: Where = None) -> Path:
        """Write one page for any period and segment.

        book.report("phones.html", period="2026-06", where={"device": "phone"})
        """
        from footfall.run.report import write_report

        return write_report(self.workspace, self._scope(None, period, where, {}), Path(out).expanduser())

    def pages(self, kind: str, period: When = None, where: Where = None) -> "Pages":
        """Begin to lay out the "web", "podcast" or "show" pages, as the report notebooks do.

            pages = book.pages("web")
            pages.charts("trend", "sources")
            pages.publish()

        Each call shows its result for `period` and `where`, by default the reported day.
        """
        from footfall.report.editor import Pages

        return Pages(self.workspace, kind, self._scope(None, period, where, {}), self.days)

    def _scope(self, day: Day, period: When, where: Where, dimensions: dict[str, Any]) -> Scope:
        return Scope.of(self.workspace, as_day(day) or self.day, period, where, **dimensions)

    def load(self) -> "Loaded":
        """Load what is new in `hits` and `kafka`.

        print(footfall.open("site", hits="hits/*.jsonl").load())
        """
        from footfall.warehouse.load import load_hits

        return load_hits(self.workspace)

    def forget(self, *, file: str | Path | None = None, visitor: str | int | None = None) -> str:
        """Erase a visitor for good, or take back what a file of hits or events gave. Sessions and marts follow.

        book.forget(visitor="1234567890")
        """
        from footfall.run.forget import forget

        return forget(self.workspace, file, visitor)

    def sessionise(self) -> str:
        """Bring sessions and web marts up to date, in the warehouse and for event files.

        print(book.sessionise())
        """
        done = []
        if self.workspace.has_hits or not self.settings.events:
            from footfall.metrics.web_refresh import refresh

            done.append(str(refresh(self.workspace)))
        if self.settings.events:
            from footfall.sessions.increments import update_events

            done.append(str(update_events(self.workspace)))
        return "; ".join(done)

    def check_sessions(self) -> str:
        """Work out a day's sessions again with pandas, and fail if the stored ones differ.

            print(book.check_sessions())

        On a large day it takes a sample of the visitors.
        """
        from footfall.run.second_count import check_sessions

        return check_sessions(self.workspace, self.day)

    def check_downloads(self) -> str:
        """Fail unless the published tables account for every log line that was read, and agree on the downloads.

        print(book.check_downloads())
        """
        from footfall.podcast.balance import check_downloads

        return check_downloads(self.workspace, self.day)

    def validate(self, everything: bool = False) -> "Results":
        """Run the checks and store their results. `raise_if_failed()` on the result stops a notebook.

            book.validate().table().to_pandas()

        They cover the last seven load days, or with `everything` all of them.
        """
        from footfall.web.validate import validate

        return validate(self.workspace, everything)

    def count_downloads(self, recount: bool = False) -> "Counted":
        """Read what is new in `logs`. With `recount`, count again each day whose logs are all there.

        print(footfall.open("shows", logs="access.log", rules="starter").count_downloads())
        """
        from footfall.podcast.count import count_downloads

        return count_downloads(self.workspace, recount)

    def write_web_report(self) -> Path:
        """Publish the web pages with every ready-made chart, and return the reported day's.

        print(book.write_web_report())
        """
        from footfall.report.editor import publish_in_full

        return publish_in_full(self.workspace, ["web"], self.days)

    def write_podcast_report(self) -> Path:
        """Publish the operator's pages and each show's with every ready-made chart, and return the reported day's.

        print(book.write_podcast_report())
        """
        from footfall.report.editor import publish_in_full

        return publish_in_full(self.workspace, ["podcast", "show"], self.days)

    def judge(self, messages: Iterable[str]) -> pd.DataFrame:
        """Where each message would land, and the field at fault. Nothing is stored.

        book.judge(Path("hits.jsonl").read_text().splitlines()[:10])
        """
        return self._view("judge", [messages] if isinstance(messages, str) else list(map(str, messages)))

    def shard_counts(self) -> pd.DataFrame:
        """The rows that each shard holds of each layer.

        book.shard_counts().pivot(index="layer", columns="shard", values="rows")
        """
        return self._view("shard_counts")

    def reject_samples(self) -> pd.DataFrame:
        """A few rejects of each class, by source and line. It quotes no message, since one may hold an address.

        book.reject_samples().head()
        """
        return self._view("reject_samples")

    def _view(self, name: str, *arguments: Any) -> pd.DataFrame:
        from footfall.warehouse import connection, views

        with connection.connect(self.workspace) as warehouse:
            return frame_of(getattr(views, name)(warehouse, *arguments))


for _name, _method in inspect.getmembers(Workbook, inspect.isfunction):
    if not _name.startswith("_"):
        setattr(Workbook, _name, plain_errors(_method))
