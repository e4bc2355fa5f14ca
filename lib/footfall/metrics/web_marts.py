"""The web marts: saved questions, which each file in `web_sql/` lays out as its mart's columns."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from footfall.core.engine import sql
from footfall.core.errors import InputError
from footfall.metrics.period import Period
from footfall.metrics.question import MODELS, Question
from footfall.metrics.segment import Condition, Segment
from footfall.metrics.web_query import Query
from footfall.metrics.web_store import Store, opened
from footfall.metrics.web_values import check_segment, check_steps
from footfall.web.built import NEVER, complete_through
from footfall.workspace.folder import Workspace

# A day of these depends on that day alone.
DAILY = ("revenue", "pages", "funnel", "paths", "products", "audience", "goals")
# A day of these depends on its visitors' or its sessions' earlier days too.
CUMULATIVE = ("daily_traffic", "sources", "landing_pages", "retention")
AUDIENCE = ("device", "browser", "system", "country", "city")
STEPS_LIMIT = 32
_TRAFFIC = "events visitors sessions pageviews new_visitors bounce_rate mean_duration_seconds events_without_visitor"


def saved(store: Store, name: str, period: Period, segment: Segment, steps: Sequence[str] = ()) -> pa.Table:
    """Any mart but `retention`."""
    steps = (steps or store.workspace.settings.web.funnel or store.built.usual_funnel) if name == "funnel" else ()
    query = Query(store.sample, steps)

    def ask(metrics: str, by: str = "", *conditions: Condition, model: str = "session") -> str:
        within = Segment((*segment, *conditions))
        question = Question(tuple(metrics.split()), period, ("date", "counter", *by.split()), within, model)
        return query.select(replace(question, segment_model="session"))  # so each model shares out the same orders

    def each(label: str, questions: dict[str, str], columns: str = "*") -> str:
        selects = (f"SELECT '{key}' AS {label}, {columns.format(key)} FROM ({one})" for key, one in questions.items())
        return "\nUNION ALL\n".join(selects)

    def sales(by: str = "", model: str = "session") -> str:
        return f"SELECT * FROM ({ask('purchases revenue', f'{by} currency', model=model)}) WHERE purchases > 0"

    match name:
        case "daily_traffic":
            parts = {"traffic": ask(_TRAFFIC), "sales": sales()}
        case "revenue":
            parts = {"sales": ask("purchases revenue refunds", "currency")}
        case "pages":
            parts = {
                "views": ask("pageviews visitors", "host path", Condition("event", ("pageview",))),
                "entries": ask("sessions", "entry_address"),
                "exits": ask("sessions", "exit_address"),
            }
        case "sources":
            touch = "source origin campaign"
            parts = {
                "visits": each("model", {m: ask("sessions converting_sessions", touch, model=m) for m in MODELS}),
                "sales": each("model", {model: sales(touch, model) for model in MODELS}),
            }
        case "landing_pages":
            parts = {"visits": ask("sessions converting_sessions", "entry_address"), "sales": sales("entry_address")}
        case "goals":
            parts = {"goals": ask("events sessions", "goal")}
        case "audience":
            cuts = {dimension: ask("sessions visitors", dimension) for dimension in AUDIENCE}
            parts = {"cuts": each("dimension", cuts, "date, counter, toString({}) AS value, sessions, visitors")}
        case "products":
            parts = {"products": ask("events product_name product_category product_views cart_adds units", "product")}
        case "paths":
            parts = {"moves": ask("sessions", "move")}
        case _:
            parts = {"depths": ask("sessions", "depth"), "steps": query.bind(list(steps), "Array(String)")}
    return _finished(store, store.counted(sql(f"metrics/web_sql/{name}", **parts), query))


def cohorts(
    store: Store,
    period: Period,
    complete_through: date,
    began_from: date = NEVER,
    segment: Segment | None = None,
    begins: str = "",
    returns: str = "",
) -> pa.Table:
    """The mart `retention` for the visits of a period, by those who began on or after `began_from`."""
    query, history_from = Query(store.sample), store.built.history_from
    is_in_segment = "true"
    if segment:
        sessions = query.select(Question((), period, ("session",), segment), is_distinct=True)
        is_in_segment = f"session_key GLOBAL IN ({sessions})"
    # A visitor's first day is stored with each session. The first day with a certain step must be looked for.
    read_from = min(period.first, history_from) if begins else period.first
    statement = sql(
        "metrics/web_sql/retention",
        activity=query.table,
        begins=query.took(begins) if begins else "true",
        returns=query.took(returns) if returns else "true",
        began_on="minIf(date, is_beginning)" if begins else "first_date",
        is_in_segment=is_in_segment,
    )
    query.values |= {"first": period.first, "last": period.last, "read_from": read_from, "began_from": began_from}
    query.values["complete_through"] = complete_through
    return _finished(store, store.counted(statement, query))


def asked(workspace: Workspace, name: str, period: Period, segment: Segment) -> pa.Table:
    """A published mart's columns, for any period and segment."""
    if name == "retention":
        return own_retention(workspace, "", "", period, segment)
    with opened(workspace) as store:
        rows = saved(store, name, period, segment)
        check_segment(store, segment, period, has_matches=bool(len(rows)))
    return rows


def own_funnel(workspace: Workspace, steps: Sequence[str], period: Period, segment: Segment) -> pa.Table:
    if not 0 < len(steps) <= STEPS_LIMIT:
        raise InputError(f"A funnel has 1 to {STEPS_LIMIT} steps.")
    with opened(workspace) as store:
        rows = saved(store, "funnel", period, segment, steps)
        check_segment(store, segment, period, has_matches=bool(len(rows)))
        reached = pc.max(rows.filter(pc.greater(rows["sessions"], 0))["step"]).as_py() or 0
        check_steps(store, steps[reached:], period)
    return rows


def own_retention(workspace: Workspace, begins: str, returns: str, period: Period, segment: Segment) -> pa.Table:
    """For those who began in the period, with a session in the segment. '' is any step."""
    with opened(workspace) as store:
        complete = min(complete_through(workspace), period.last)
        rows = cohorts(store, period, complete, period.first, segment, begins, returns)
        check_segment(store, segment, period, has_matches=bool(len(rows)))
        doubtful = [begins] * (not len(rows)) + [returns] * (not pc.max(rows["periods_since"]).as_py())
        check_steps(store, filter(None, doubtful), period)
    return rows


def _finished(store: Store, rows: pa.Table) -> pa.Table:
    rows = rows.append_column("is_estimate", pa.repeat(store.sample < 1, len(rows)))
    return rows.sort_by([(name, "ascending") for name in rows.column_names])
