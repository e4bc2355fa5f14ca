"""Funnels and retention, as charts."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from footfall.core.clock import DAY, days_between
from footfall.core.messages import say
from footfall.metrics import ask
from footfall.metrics.period import Period
from footfall.report.charts import Chart
from footfall.report.days import Days
from footfall.report.plots import Column
from footfall.report.scope import Scope
from footfall.report.topics import Topic
from footfall.report.words import full_name
from footfall.web.built import out_of_date
from footfall.workspace.folder import Workspace

COHORTS = 7


@dataclass(frozen=True)
class Funnel:
    title: str
    steps: tuple[str, ...]

    def __call__(self, topic: Topic) -> Chart:
        from footfall.metrics.web_marts import own_funnel  # with its engine, which a day's page never needs

        rows = own_funnel(topic.workspace, self.steps, topic.period, topic.scope.segment)
        return replace(funnel_chart(rows), title=self.title)


def funnel(workspace: Workspace, scope: Scope, steps: list[str]) -> Chart:
    topic = _topic(workspace, scope)
    return topic.labelled(Funnel("Funnel", tuple(steps))(topic))


def retention(workspace: Workspace, scope: Scope, begins: str, returns: str, cohort: str) -> Chart:
    from footfall.metrics.web_marts import own_retention

    topic = _topic(workspace, scope)
    rows = own_retention(workspace, begins, returns, topic.period, scope.segment)
    return topic.labelled(retention_chart(rows, cohort, topic.days, begins, returns))


def _topic(workspace: Workspace, scope: Scope) -> Topic:
    ask.check_dimensions("web", scope.segment.dimensions)
    period, coverage = ask.period_with_data(workspace, "web", scope.period, scope.period.last)
    for note in out_of_date(workspace):
        say(note)
    return Topic(workspace, scope, Days(coverage, period))


def funnel_chart(rows: pa.Table) -> Chart:
    steps = rows.group_by(["step", "name"]).aggregate([("sessions", "sum")]).sort_by("step").to_pylist()
    counts = [step["sessions_sum"] for step in steps]
    body = [
        (step["name"] if step["step"] else "All sessions", count, count / before if before else None)
        for step, count, before in zip(steps, counts, [0, *counts], strict=False)
    ]
    columns = [Column("Step", "text"), Column("Sessions"), Column("Of the step before", "share")]
    return Chart("ranking", "Funnel", columns, body, "Sessions that took the steps in this order.")


def retention_chart(rows: pa.Table, unit: str, days: Days, begins: str = "", returns: str = "") -> Chart:
    """The last cohorts before the period's end. A day or week with no data is left empty."""
    length, last = (7 * DAY if unit == "week" else DAY), max(days.present, default=days.period.last)
    counts: Counter[tuple[date, int]] = Counter()
    for row in rows.filter(pc.field("period") == unit).to_pylist():
        counts[row["cohort"], row["periods_since"]] += row["visitors"]
    cohorts = sorted(cohort for cohort, since in counts if not since and cohort + length <= last)[-COHORTS:]
    later, body, unfinished = range(1, len(cohorts) + 1), [], set()
    for place, cohort in enumerate(cohorts):
        shares: list[float | None] = []
        for since in later:
            span = days_between(cohort + since * length, cohort + (since + 1) * length - DAY)
            has_data = not days.known.isdisjoint(span)
            shares.append(counts[cohort, since] / counts[cohort, 0] if has_data else None)
            if has_data and not days.whole.issuperset(span):
                unfinished.add((place, since + 1))
        body.append((f"{cohort.day} {cohort:%b}", counts[cohort, 0], *shares))
    began, came_back = f"took “{begins}”" if begins else "came", f"took “{returns}”" if returns else "was back"
    note = f"Of the visitors who first {began} in a {unit}, the share that {came_back} so many {unit}s later."
    note += f" A * marks a {unit} that is not whole." if unfinished else ""
    columns = [Column(f"First {unit}", "text"), Column("New"), *(Column(f"+{since}", "share") for since in later)]
    covers = full_name(Period(cohorts[0], last)) if cohorts else ""
    return Chart("heat", "Retention", columns, body, note, covers, frozenset(unfinished))
