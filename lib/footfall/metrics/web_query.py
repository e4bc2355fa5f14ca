"""Write a question as one SELECT over `dds.activity`. Whatever a user typed goes in as a bound parameter."""

import re
from collections.abc import Sequence
from string import Template
from typing import Any

from footfall.core.engine import sql
from footfall.core.errors import InputError
from footfall.metrics import web_definitions
from footfall.metrics.question import Question
from footfall.metrics.segment import Condition
from footfall.warehouse.schema import ACTIVITY

METRICS = web_definitions.METRICS | web_definitions.HELPING_METRICS
DIMENSIONS = web_definitions.DIMENSIONS | web_definitions.HELPING_DIMENSIONS
# The name of one event's value, and the array that holds it.
_EVENT_ARRAYS = {
    f"one_{name}": f"event_{name if name.endswith('s') else name + 's'}"
    for name in ("date", "hour", "type", "host", "path", "goals", "parameters", "items", "payments")
}
_LISTS = ("goals", "parameters", "items", "payments")


class Query:
    """Collects the values that its SELECTs bind, so that several of them can be parts of one statement."""

    def __init__(self, sample: float = 1, steps: Sequence[str] = (), with_hosts: Sequence[int] = ()) -> None:
        self.table = f"{ACTIVITY.dist} AS activity" + (f" SAMPLE {sample:f}" if sample < 1 else "")
        self.steps = steps  # those that the dimension `depth` follows
        self.with_hosts = with_hosts  # the counters whose pages are shown with their hosts
        self.values: dict[str, Any] = {}

    def bind(self, value: Any, kind: str = "String") -> str:
        self.values[name := f"value_{len(self.values)}"] = value
        return f"{{{name}:{kind}}}"

    def select(self, question: Question, is_distinct: bool = False) -> str:
        """The dimensions and then the metrics. With `is_distinct` there are no metrics, and a LIMIT ends it early."""
        if "did" in question.by:
            raise InputError("`did` can only be in a segment, such as did=purchase. To cut by steps, ask for a funnel.")
        used = {*question.by, *question.segment.dimensions}
        owners = {DIMENSIONS[name].of for name in used}
        is_by_event = owners != {"session"} and bool(owners)
        fragments = self._fragments(question, is_by_event, "hour" in used)
        columns = {name: self._shown(DIMENSIONS[name]) for name in question.by}
        joins = ["ARRAY JOIN [false, true] AS is_for_session"] if "hour" in used else []
        first, last = self.bind(question.period.first, "Date"), self.bind(question.period.last, "Date")
        where = [f"date BETWEEN {first} AND {last}", "($counts_events OR $counts_session)"]
        tests = (self._holds(c) for c in question.segment if DIMENSIONS[c.dimension].of not in _LISTS)
        where += [Template(test).safe_substitute(model=question.segment_model or question.model) for test in tests]
        for owner in (owner for owner in _LISTS if owner in owners):
            keys = [name for name in question.by if DIMENSIONS[name].of == owner]
            conditions = [c for c in question.segment if DIMENSIONS[c.dimension].of == owner]
            kept = f"arrayFilter(member -> {' AND '.join(map(self._holds, conditions)) or 'true'}, one_{owner})"
            if keys:
                key = f"tuple({', '.join(DIMENSIONS[name].sql for name in keys)})"
                joins.append(f"ARRAY JOIN arrayDistinct(arrayMap(member -> {key}, {kept})) AS key_of_{owner}")
                columns |= {name: f"tupleElement(key_of_{owner}, {place})" for place, name in enumerate(keys, 1)}
                kept = f"arrayFilter(member -> {key} = key_of_{owner}, {kept})"
            else:
                where.append(self._has_members(owner, conditions, kept))
            fragments[owner] = kept
        for name in question.metrics:
            metric = METRICS[name]
            columns[name] = ("items" in owners and metric.by_item) or (is_by_event and metric.by_event) or metric.sql

        def filled(parts: Sequence[str], separator: str) -> str:
            return Template(separator.join(parts)).substitute(fragments)

        selected = filled([f"{value} AS {name}" for name, value in columns.items()], ",\n    ")
        rest = filled([*joins, f"WHERE {' AND '.join(where)}"], "\n")
        # Only the arrays that are needed are read.
        named = set(re.findall(r"\bone_\w+", selected + " " + rest))
        arrays = ", ".join(f"{array} AS {name}" for name, array in _EVENT_ARRAYS.items() if name in named)
        return "\n".join(
            [
                f"SELECT {'DISTINCT ' if is_distinct else ''}{selected}",
                f"FROM {self.table} {f'ARRAY JOIN {arrays}' if arrays else ''}",
                rest,
                f"GROUP BY {', '.join(question.by)}" if question.by and not is_distinct else "",
            ]
        )

    def _shown(self, dimension: web_definitions.Dimension) -> str:
        if not dimension.host or not self.with_hosts:
            return dimension.sql
        has_several = f"CounterID IN {self.bind(list(self.with_hosts), 'Array(UInt32)')}"
        return f"concat(if({has_several}, {dimension.host}, ''), {dimension.sql})"

    def _fragments(self, question: Question, is_by_event: bool, is_by_hour: bool) -> dict[str, str]:
        is_currency_cut = question.currency is None or "currency" in question.by
        fragments = {
            "model": question.model,
            "counts_events": "one_date = date" if is_by_event else "true",
            "counts_session": "is_opening",
            "payments": "one_payments" if is_by_event else "payments",
            "items": "one_items",
            "converts": "has_order" if question.conversion == "purchase" else self.took(question.conversion),
            "in_currency": "true"
            if is_currency_cut
            else f"tupleElement(paid, 'currency') = {self.bind(question.currency)}",
            "depth": sql("metrics/web_sql/depth", steps=", ".join(map(self.takes, self.steps))) if self.steps else "",
        }
        if is_by_hour:  # each event has a second row, at the hour at which its session began
            fragments["counts_events"] += " AND NOT is_for_session"
            fragments["counts_session"] += " AND is_for_session"
        return fragments

    def _holds(self, condition: Condition) -> str:
        if condition.dimension == "did":
            test = f"session_key != 0 AND ({' OR '.join(map(self.took, condition.values))})"
        else:
            dimension = DIMENSIONS[condition.dimension]
            test = self._matches(dimension.sql if dimension.is_text else f"toString({dimension.sql})", condition)
            if dimension.host and not all(value.startswith("/") for value in condition.values):
                test += f" OR {self._matches(f'concat({dimension.host}, {dimension.sql})', condition)}"
        return f"NOT ({test})" if condition.is_negated else f"({test})"

    def _matches(self, value: str, condition: Condition) -> str:
        tests = [f"startsWith({value}, {self.bind(prefix)})" for prefix in condition.prefixes]
        if condition.exact:
            tests.append(f"{value} IN {self.bind(condition.exact, 'Array(String)')}")
        return " OR ".join(tests)

    def _has_members(self, owner: str, conditions: list[Condition], kept: str) -> str:
        """An order's other products and currencies have figures of their own, which `!=` must leave in."""
        if owner in ("items", "payments"):
            return f"(notEmpty({kept}) OR empty(one_{owner}) AND {all(c.is_negated for c in conditions)})"
        return " AND ".join(
            f"{'arrayAll' if c.is_negated else 'arrayExists'}(member -> {self._holds(c)}, one_{owner})"
            for c in conditions
        )

    def takes(self, step: str) -> str:
        """For each of a session's events, whether it takes a step: an event's type, a viewed path, or `goal:ID`."""
        name = step.removeprefix("goal:")
        test = self._matches("name", Condition("", (name,)))
        if name != step:
            return f"arrayMap(goals -> arrayExists(name -> {test}, CAST(goals, 'Array(String)')), event_goals)"
        if step.startswith("/"):
            return f"arrayMap((kind, name) -> kind = 'pageview' AND {test}, event_types, event_paths)"
        return f"arrayMap(name -> {test}, event_types)"

    def took(self, step: str) -> str:
        return f"has({self.takes(step)}, 1)"
