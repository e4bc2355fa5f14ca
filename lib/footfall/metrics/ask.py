"""Answer a question: check its names, hand it to its subject, compare, and say what is not final."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from importlib import import_module
from typing import Any

import pyarrow as pa

from footfall.core import strays
from footfall.core.clock import name_days
from footfall.core.errors import InputError, nearest, require_known
from footfall.metrics import comparison
from footfall.metrics.period import Period
from footfall.metrics.question import MODELS, TIMES, Coverage, Question, Subject
from footfall.metrics.segment import Segment
from footfall.web.built import out_of_date
from footfall.workspace.folder import Workspace

SUBJECTS = {"web": "hits", "podcast": "logs"}  # and the input of each


@dataclass(frozen=True)
class Answer:
    rows: pa.Table
    period: Period
    notes: list[str]
    doubts: dict[str, list[date]]  # as `Coverage.doubts` gives them
    currency: str | None = None
    compared_with: Period | None = None

    def facts(self) -> dict[str, Any]:
        """All but the rows, in plain types."""
        days = {reason: list(map(str, some)) for reason, some in self.doubts.items()}
        periods = {"period": str(self.period), "compared_with": self.compared_with and str(self.compared_with)}
        return periods | days | {"currency": self.currency, "notes": self.notes}


def subject_named(name: str) -> Subject:
    module: Any = import_module(f"footfall.metrics.{name}")  # so that neither pays for the other's engine
    return module


def as_names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    names = [given] if isinstance(given, str) else map(str, given or ())
    return tuple(dict.fromkeys(part.strip().lower() for name in names for part in name.split(",") if part.strip()))


def subject_of(metrics: tuple[str, ...]) -> str:
    owners = {metric: name for name in SUBJECTS for metric in subject_named(name).METRICS}
    require_known("metric", metrics or [""], owners)
    if len({owners[metric] for metric in metrics}) > 1:
        raise InputError(f"{', '.join(metrics)} mix the web's figures with the podcasts'. Ask for each by itself.")
    return owners[metrics[0]]


def check_dimensions(name: str, dimensions: Iterable[str]) -> None:
    known = subject_named(name).DIMENSIONS
    if unknown := [dimension for dimension in dimensions if dimension not in known]:
        raise InputError(f"The {name} figures have no dimension {unknown[0]!r}. {nearest(unknown[0], known)}")


def period_with_data(workspace: Workspace, name: str, given: Any, day: date) -> tuple[Period, Coverage]:
    """A period with no data at all has no figures, and not figures of zero."""
    coverage = subject_named(name).coverage(workspace)
    if not coverage.days:
        raise InputError(
            f"{workspace.root} has no {name} figures yet. `footfall run` makes them from {SUBJECTS[name]}."
        )
    period = Period.of(given, day, strays.regular_days(coverage.days))
    if not any(known in period for known in coverage.days):
        raise InputError(
            f"There are no {SUBJECTS[name]} for {period}. There are some for {name_days(list(coverage.days))}."
        )
    return period, coverage


def _caveats(period: Period, coverage: Coverage) -> list[str]:
    doubts = coverage.doubts(period)
    sentences = {
        "missing": f"{period} has no data for {{}}.",
        "provisional": "The figures for {} may still grow.",
        "estimated": "The figures for {} are estimates.",
    }
    notes = [text.format(name_days(doubts[reason])) for reason, text in sentences.items() if doubts[reason]]
    return notes + [f"The data covers only a part of {day}: it {coverage.partial[day]}." for day in doubts["partial"]]


def ask(
    workspace: Workspace,
    day: date,
    metrics: str | Iterable[str],
    by: str | Iterable[str] | None = None,
    period: Any = None,
    where: Any = None,
    compare: str | None = None,
    model: str = "session",
    conversion: str = "purchase",
) -> Answer:
    """`day` is the reported day."""
    metrics, by, segment = as_names(metrics), as_names(by), Segment.of(where)
    subject = subject_named(name := subject_of(metrics))
    check_dimensions(name, [*by, *segment.dimensions])
    require_known("model", [model], MODELS)
    period, coverage = period_with_data(workspace, name, period, day)
    question = Question(metrics, period, by, segment, model, str(conversion))
    figures = subject.answer(workspace, question)
    notes = [*(out_of_date(workspace) if name == "web" else ()), *_caveats(period, coverage), *figures.notes]
    answer = Answer(_in_order(figures.rows, question), period, notes, coverage.doubts(period), figures.currency)
    if not compare:
        return answer
    earlier = comparison.period_to_compare(period, compare, coverage)
    has_data = any(day in earlier for day in coverage.days)
    before = (
        subject.answer(workspace, replace(question, period=earlier, currency=figures.currency)) if has_data else None
    )
    is_count = {metric: subject.METRICS[metric].is_count for metric in metrics}
    uneven = comparison.uneven_places(question, earlier, coverage)
    rows = comparison.side_by_side(
        figures.rows, before and before.rows, question, earlier, compare, is_count, coverage, uneven
    )
    notes = [*notes, f"It is compared with {earlier}.", *_caveats(earlier, coverage)]
    if has_data and uneven:
        notes.append(comparison.NO_CHANGE)
    notes += [f"In {earlier}: {note}" for note in (before.notes if before else ()) if note not in notes]
    return replace(answer, rows=_in_order(rows, question), notes=notes, compared_with=earlier)


def _in_order(rows: pa.Table, question: Question) -> pa.Table:
    """By time, and then with the largest first."""
    times = [name for name in question.by if name in (*TIMES, "age_days")]
    keys = [(name, "ascending") for name in times] + [(question.metrics[0], "descending")]
    return rows.sort_by(keys + [(name, "ascending") for name in question.by if name not in times])
