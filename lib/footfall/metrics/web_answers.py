"""Answer a question about the web, with its money in one currency and its rates over whole sessions."""

from collections import Counter
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from footfall.metrics.question import Figures, Question
from footfall.metrics.segment import Segment
from footfall.metrics.web_query import DIMENSIONS
from footfall.metrics.web_store import Store
from footfall.metrics.web_values import check_segment, check_steps
from footfall.workspace import marts

MONEY = ("revenue", "refunds")
RATES = ("bounce_rate", "conversion_rate")


def answer(store: Store, question: Question) -> Figures:
    has_money = any(name in MONEY for name in question.metrics)
    has_conversion = bool({"converting_sessions", "conversion_rate"} & {*question.metrics})
    helping = ["events", *["currencies"] * has_money, *["converting_sessions"] * has_conversion]
    asked = replace(
        question,
        metrics=tuple(dict.fromkeys([*question.metrics, *helping])),
        currency=_currency(store, question) if has_money else None,
    )
    rows = store.ask(asked)
    check_segment(store, question.segment, question.period, has_matches=_has_any(rows["events"]))
    if question.conversion != "purchase" and not (has_conversion and _has_any(rows["converting_sessions"])):
        check_steps(store, [question.conversion], question.period)
    notes, currency = _notes(question), None
    if has_money and "currency" not in question.by:
        rows, currency, others = _in_one_currency(store, asked, rows)
        notes += others
    rates = [name for name in question.metrics if name in RATES]
    if rates and "currency" in (*question.by, *question.segment.dimensions):
        rows = _with_rates_of_all_sessions(store, asked, rows, rates)
        notes.append("A rate is taken over all sessions, whether or not they paid in the currency.")
    return Figures(rows.select([*question.by, *question.metrics]), tuple(notes), currency)


def _currency(store: Store, question: Question) -> str | None:
    """The one that the question names, or else the period's commonest among those that the segment allows."""
    named = question.segment.only_value("currency")
    if named is not None or question.currency is not None:
        return question.currency if named is None else named
    orders: Counter[str] = Counter()
    sales = marts.read(store.workspace, "revenue", question.period.first, question.period.last)
    for row in sales.select(["currency", "purchases"]).to_pylist():
        orders[row["currency"]] += row["purchases"]
    conditions = [condition for condition in question.segment if condition.dimension == "currency"]
    allowed = [
        name
        for name in orders
        if all((name in c.exact or name.startswith(tuple(c.prefixes))) != c.is_negated for c in conditions)
    ]
    return max(allowed, key=lambda name: (orders[name], name), default=None)


def _has_any(counts: pa.ChunkedArray) -> bool:
    return bool(pc.max(counts).as_py())


def _notes(question: Question) -> list[str]:
    is_by_product = any(DIMENSIONS[name].of == "items" for name in (*question.by, *question.segment.dimensions))
    if is_by_product and {"purchases", *MONEY} & {*question.metrics}:
        return ["An order counts in full, with its whole amount, for each product in it."]
    return []


def _in_one_currency(store: Store, question: Question, rows: pa.Table) -> tuple[pa.Table, str | None, list[str]]:
    """Name the money that was left out. With no order in the period, refunds alone settle the currency."""
    seen = set(pc.list_flatten(rows["currencies"]).unique().to_pylist())
    if (currency := question.currency) is None and seen:
        rows = store.ask(replace(question, currency=(currency := max(seen))))
    if currency is None or seen <= {currency}:
        return rows, currency, []
    totals = store.ask(replace(question, metrics=MONEY, by=("currency",))).sort_by("currency").to_pylist()
    notes = []
    for name in (name for name in MONEY if name in question.metrics):
        others = [f"{t[name]:,.2f} {_named(t['currency'])}" for t in totals if t["currency"] != currency and t[name]]
        if others:
            notes.append(f"The figure for {name} is {_named(currency, 'in ')}, and leaves out {', '.join(others)}.")
    return rows, currency, notes


def _named(currency: str, preposition: str = "") -> str:
    return preposition + currency if currency else "with no currency"


def _with_rates_of_all_sessions(store: Store, question: Question, rows: pa.Table, rates: list[str]) -> pa.Table:
    """Only a session that pays has a currency, so among those of one currency every session would convert."""
    by = tuple(name for name in question.by if name != "currency")
    segment = Segment(tuple(condition for condition in question.segment if condition.dimension != "currency"))
    whole = store.ask(replace(question, metrics=("sessions", "bounce_rate"), by=by, segment=segment))
    whole = whole.rename_columns([*by, "all_sessions", "all_bounce_rate"])
    rows, whole = (table.append_column("one", pa.repeat(1, len(table))) for table in (rows, whole))
    rows = rows.select([name for name in rows.column_names if name not in ("currencies", *rates)])
    rows = rows.join(whole, ["one", *by])
    if "conversion_rate" in rates:
        sessions = pc.if_else(pc.equal(rows["all_sessions"], 0), None, rows["all_sessions"].cast(pa.float64()))
        rows = rows.append_column("conversion_rate", pc.divide(rows["converting_sessions"], sessions))
    return rows.append_column("bounce_rate", rows["all_bounce_rate"])
