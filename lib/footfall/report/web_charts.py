"""The ready-made charts of the web pages, each defined once."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from footfall.core.clock import DAY
from footfall.metrics.period import Period
from footfall.report import history, journeys
from footfall.report.charts import Chart, ranking
from footfall.report.plots import Column
from footfall.report.web_figures import WebFigures
from footfall.report.web_tables import sums
from footfall.workspace import marts

SESSIONS = Column("Sessions", amount="sessions")
CONVERSION = Column("Conversion", "share", "converting_sessions", per="sessions")
_CONVERSION_NOTE = "Conversion is the share of sessions with a purchase."
_MODELS = {"last_non_direct": "Last non-direct", "first_touch": "First touch", "session": "Own session"}
_MODELS_NOTE = (
    "Each column shares out the same orders. Own session credits the visit in which the order was placed, First touch "
    "the buyer's first visit ever, and Last non-direct their latest visit that came from somewhere."
)
_AUDIENCE = {"device": "Devices", "browser": "Browsers", "system": "Systems", "country": "Countries", "city": "Cities"}


def _trend(web: WebFigures) -> Chart | None:
    days = sums(web.table("daily_traffic", history.looking_back(web.period)), "date", "visitors")
    series = {day: amounts["visitors"] for day, amounts in days.items()}
    return history.trend("Visitors by day", Column("Visitors"), series, web.days)


def _by_sales(web: WebFigures, title: str, label: str, rows: pa.Table, labels: pa.ChunkedArray, unnamed: str) -> Chart:
    columns = [SESSIONS, CONVERSION, web.column("revenue")] if web.sells else [SESSIONS]
    if "currency" in web.scope.segment.dimensions:  # only a session that pays has one, so all would convert
        columns = [column for column in columns if column is not CONVERSION]
    amounts = sums(rows, labels, "sessions", "converting_sessions", "revenue")
    return ranking(title, label, columns, amounts, _CONVERSION_NOTE * (CONVERSION in columns), unnamed=unnamed)


def _touches(title: str, by: str, unnamed: str, web: WebFigures) -> Chart | None:
    rows = web.table("sources").filter(pc.field("model") == "session")
    labels = pc.if_else(pc.equal(rows["campaign"], ""), rows[by], "") if by == "origin" else rows[by]
    chart = _by_sales(web, title, "Site" if by == "origin" else by.title(), rows, labels, unnamed)
    return chart if chart.body else None


def _credit(amount: str, by: str, web: WebFigures) -> Chart | None:
    rows, column = web.table("sources").filter(pc.field("purchases") > 0), web.column(amount)
    for model in _MODELS:
        rows = rows.append_column(model, pc.if_else(pc.equal(rows["model"], model), rows[amount], 0))
    columns = [Column(heading, column.style, model) for model, heading in _MODELS.items()]
    title, amounts = f"{column.heading} by {by}", sums(rows, by, *_MODELS)
    chart = ranking(title, by.title(), columns, amounts, _MODELS_NOTE, unnamed=f"No {by}")
    return chart if chart.body else None


def _landing_pages(web: WebFigures) -> Chart | None:
    if not marts.has(web.workspace, "landing_pages"):  # until the first run after an upgrade
        return None
    rows = web.table("landing_pages")
    return _by_sales(web, "Landing pages", "Page", rows, web.tables.page_names(rows), "No page")


def _pages(web: WebFigures) -> Chart | None:
    rows = web.table("pages")
    amounts = sums(rows, web.tables.page_names(rows), "views", "entries", "exits")
    if not amounts:
        return None
    whole = {"views": web.total("pageviews"), "entries": web.total("sessions"), "exits": web.total("sessions")}
    amounts[""] = {name: max(total - pc.sum(rows[name]).as_py(), 0) for name, total in whole.items()}
    columns = [Column(name.title(), amount=name) for name in whole]
    note = "Entries and exits are the sessions that began and ended on the page."
    return ranking("Pages", "Path", columns, amounts, note, unnamed="No page")


def _goals(web: WebFigures) -> Chart | None:
    if not marts.has(web.workspace, "goals") or not len(rows := web.table("goals")):
        return None
    whole = {"all_sessions": web.total("sessions")}
    amounts = {str(goal): row | whole for goal, row in sums(rows, "goal", "completions", "sessions").items()}
    columns = [Column("Completions", amount="completions"), Column("Conversion", "share", "sessions", "all_sessions")]
    note = "Conversion is the share of all sessions that reached the goal. One session can reach several."
    return ranking("Goals", "Goal", columns, amounts, note, total={"sessions": float("nan")})


def _funnel(web: WebFigures) -> Chart | None:
    chart = journeys.funnel_chart(web.table("funnel"))
    if not any(chart.series(1)[1:]):  # if nobody takes its first step, it does not describe this site
        return None
    steps = [row[0] for row in chart.body[1:]]
    if web.workspace.settings.web.funnel or not web.sells or chart.series(1)[-1]:
        return chart
    # A shop whose cart and checkout have other paths than the usual ones would seem to sell nothing.
    recent = history.looking_back(web.period)
    paths = marts.read(web.workspace, "pages", recent.first, recent.last, ["date", "path"])["path"].unique().to_pylist()
    taken = [step for step in steps if not step.startswith("/") or step in paths]
    return chart if taken == steps else journeys.Funnel(chart.title, tuple(taken))(web)


def _retention(web: WebFigures) -> Chart:
    last = max(web.days.present, default=web.period.last)
    unit = "week" if last - min(web.days.known, default=last) >= 28 * DAY else "day"
    rows = web.table("retention", Period(last - 7 * (journeys.COHORTS + 2) * DAY, last))
    return journeys.retention_chart(rows, unit, web.days)


def _paths(web: WebFigures) -> Chart:
    rows, names = web.table("paths"), web.tables.page_names
    moves = pc.binary_join_element_wise(names(rows), names(rows, "next_"), " → ")
    note = "A move is from one page to the next. Reloads are left out."
    return ranking("Paths", "From and to", [Column("Moves", amount="moves")], sums(rows, moves, "moves"), note)


def _goods(title: str, label: str, web: WebFigures) -> Chart | None:
    rows = web.table("products")
    # A name is not sent with every event, and may change. A product keeps its latest.
    field = "name" if label == "Product" else "category"
    named = rows.filter(pc.field(field) != "").sort_by([("date", "ascending"), (field, "ascending")])
    names = dict(zip(named["product_id"].to_pylist(), named[field].to_pylist(), strict=True))
    labels = [names.get(product, product if field == "name" else "") for product in rows["product_id"].to_pylist()]
    columns = [
        Column("Units", amount="units"),
        Column("Views", amount="views"),
        Column("Cart adds", amount="cart_adds"),
        Column("Conversion", "share", "units", per="views"),
    ]
    amounts = sums(rows, pa.chunked_array([labels], pa.string()), "views", "cart_adds", "units")
    if not pc.sum(rows["units"]).as_py():
        columns = columns[1:3]
    chart = ranking(
        title, label, columns, amounts, "Conversion is the units bought for each view." * (len(columns) > 2)
    )
    return chart if chart.body else None


def _audience(dimension: str, web: WebFigures) -> Chart | None:
    rows = web.table("audience").filter(pc.field("dimension") == dimension)
    chart = ranking(_AUDIENCE[dimension], dimension.title(), [SESSIONS], sums(rows, "value", "sessions"))
    return chart if chart.body else None


def _counters(web: WebFigures) -> Chart | None:
    amounts = {str(counter): row for counter, row in sums(web.table("daily_traffic"), "counter_id", "sessions").items()}
    return ranking("Counters", "Counter", [SESSIONS], amounts) if len(amounts) > 1 else None


CHARTS: dict[str, Callable[[WebFigures], Chart | None]] = {
    "trend": _trend,
    "sources": partial(_touches, "Sources", "source", "Unknown"),
    "campaigns": partial(_touches, "Campaigns", "campaign", "No campaign"),
    "referrers": partial(_touches, "Referrers", "origin", "Direct, or by a campaign"),
    "attribution": partial(_credit, "purchases", "source"),
    "revenue_by_source": partial(_credit, "revenue", "source"),
    "revenue_by_campaign": partial(_credit, "revenue", "campaign"),
    "landing_pages": _landing_pages,
    "pages": _pages,
    "paths": _paths,
    "goals": _goals,
    "funnel": _funnel,
    "retention": _retention,
    "products": partial(_goods, "Products", "Product"),
    "categories": partial(_goods, "Categories", "Category"),
    **{title.lower(): partial(_audience, dimension) for dimension, title in _AUDIENCE.items()},
    "counters": _counters,
}
