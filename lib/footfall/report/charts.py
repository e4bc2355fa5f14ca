"""A chart, and the ranking that most of them are."""

import math
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING

from footfall.report import markup
from footfall.report.plots import Column, Plot, Row

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

TOP = 10
BEST_EARNERS = 5
LONG_LIST = 100
Amounts = Mapping[str, float]


class Chart(Plot):
    """It shows itself in a notebook as it does on a page."""

    @property
    def rows(self) -> "pd.DataFrame":
        """The numbers. A ranking's rows include those out of sight, so they add up to its total."""
        import pandas as pd

        rows = [*self.body, *self.more, *filter(None, [self.unnamed])]
        return pd.DataFrame(rows, columns=[column.heading for column in self.columns])

    def figure(self) -> "Figure":
        """A matplotlib figure to change or save: `chart.figure().savefig("sources.png")`."""
        from footfall.report.drawing import draw

        return draw(self)

    def _repr_html_(self) -> str:
        return markup.in_notebook(charts=[self])


def ranking(
    title: str,
    label: str,
    columns: Sequence[Column],
    amounts: Mapping[str, Amounts],
    note: str = "",
    *,
    unnamed: str = "Unknown",
    total: Amounts | None = None,
    top: int = TOP,
    longest: int = LONG_LIST,
) -> Chart:
    """Rank labels by the first column. The best in a column of money stay in sight, wherever they rank.

    The amounts of the label "" stand apart, as `unnamed`. By default the total is the sum of the rows. Where a given
    `total` differs from that, the rows overlap, and no sum is shown for the others.
    """
    names = dict.fromkeys(name for column in columns for name in (column.amount, column.per) if name)

    def sum_of(labels: Iterable[str], wanted: Iterable[str]) -> dict[str, float]:
        rows = [amounts[label] for label in labels]
        return {name: sum(filter(None, map(itemgetter(name), rows))) for name in wanted}

    shown, has_rates = [column.amount for column in columns], any(column.per for column in columns)

    def row_of(label: str, values: Amounts) -> Row:
        return (label, *([_value(column, values) for column in columns] if has_rates else map(values.get, shown)))

    def best(labels: Iterable[str], amount: str) -> list[str]:
        return sorted(labels, key=lambda label: (-(amounts[label][amount] or 0), label))

    sums = sum_of(amounts, names)
    total = {**sums, **(total or {})}
    adding_up = [name for name in names if math.isclose(sums[name], total[name] or 0, abs_tol=0.001)]
    ranked = best(filter(None, amounts), columns[0].amount)
    in_sight = set(ranked[:top] if len(ranked) > top + 1 else ranked)
    for money in (column.amount for column in columns if column.style == "money"):
        in_sight.update(label for label in best(ranked, money)[:BEST_EARNERS] if amounts[label][money])
    hidden = [label for label in ranked if label not in in_sight]
    more = [row_of(label, amounts[label]) for label in hidden[:longest]]
    if beyond := hidden[longest:]:
        more.append(row_of(f"{len(beyond):,} more", sum_of(beyond, adding_up)))
    return Chart(
        "ranking",
        title,
        [Column(label, "text"), *columns],
        [row_of(label, amounts[label]) for label in ranked if label in in_sight],
        f"Ranked by {columns[0].heading[0].lower()}{columns[0].heading[1:]}. {note}".strip(),
        more=more,
        others=row_of(f"{len(hidden):,} others", sum_of(hidden, adding_up)) if hidden else None,
        unnamed=row_of(unnamed, amounts[""]) if any(amounts.get("", {}).values()) else None,
        total=row_of("Total", total),
    )


def _value(column: Column, amounts: Amounts) -> float | None:
    value = amounts.get(column.amount)
    if not column.per or value is None:
        return value
    return value / amounts[column.per] if amounts.get(column.per) else None
