"""Where a chart's marks go on a page, in per cent, so that it fits any width and its text keeps its size."""

import math
from functools import lru_cache
from itertools import groupby
from typing import Any

from footfall.report.plots import Plot
from footfall.report.words import format_value

Point = tuple[float, float]


def place(chart: Plot) -> dict[str, Any]:
    """The axes and paths of a line or column chart."""
    columns, count = range(1, min(len(chart.columns), 3)), len(chart.body)
    highest = chart.highest(*columns)
    step = _round_step(highest / 4, 0.001 if chart.columns[1].style == "share" else 1)
    lines = max(math.ceil(highest / step), 1)
    is_centred = chart.kind == "columns" or count == 1
    xs = [100 * (row + 0.5) / count if is_centred else 100 * row / (count - 1) for row in range(count)]
    own, *others = (
        {
            row: (xs[row], 100 - 100 * value / (step * lines))
            for row, value in enumerate(chart.series(column))
            if value >= 0
        }
        for column in columns
    )
    unfinished = {row for row, _ in chart.unfinished}
    settled = {row: point for row, point in own.items() if row not in unfinished}
    # A dashed stretch is joined to the settled days on either side.
    near = {row + step for row in unfinished for step in (-1, 0, 1)}
    dashed = {row: point for row, point in own.items() if row in near}
    labelled = range(0, count, 6) if chart.kind == "columns" else range(count - 1, -1, -math.ceil(count / 4))
    return {
        "grid": [
            (100 - 100 * line / lines, format_value(line * step, chart.columns[1].style)) for line in range(lines + 1)
        ],
        "labels": [(xs[row], format_value(chart.body[row][0], "text")) for row in labelled],
        "points": list(own.values()),
        "settled": _line(settled, range(count)),
        "unfinished": _line(dashed, range(count)),
        "area": "".join(f"{_path(piece)}V100H{piece[0][0]:.2f}Z" for piece in _pieces(own, range(count))),
        "comparison": _line(others[0], range(count)) if others else "",
        "alone": [point for row, point in own.items() if row - 1 not in own and row + 1 not in own and row != max(own)],
    }


def _round_step(least: float, finest: float) -> float:
    size = 10.0 ** math.floor(math.log10(max(least, finest)))
    return next(size * times for times in (1, 2, 5, 10) if size * times >= least)


def _pieces(points: dict[int, Point], rows: range) -> list[list[Point]]:
    """A line breaks at a row with no value."""
    return [[points[row] for row in run] for has_value, run in groupby(rows, points.__contains__) if has_value]


def _line(points: dict[int, Point], rows: range) -> str:
    return "".join(map(_path, _pieces(points, rows)))


def _path(points: list[Point]) -> str:
    return "M" + "L".join(map(_spelt, points))


@lru_cache(8192)
def _spelt(point: Point) -> str:
    return f"{point[0]:.2f} {point[1]:.2f}"
