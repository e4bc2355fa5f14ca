"""Small inputs for podcast counting."""

from datetime import UTC, datetime
from pathlib import Path

import footfall
from footfall.sample.logs import log_line

APP = "AntennaPod/3.8.0"


def request(
    at="2026-06-01 10:00", address="198.51.100.7", agent=APP, path="/media/show/one.mp3", size=2_000_000, **more
):
    instant = datetime.fromisoformat(at).replace(tzinfo=UTC) if isinstance(at, str) else at
    return log_line(instant, address, agent, path, size, **more)


def counted(lines, workspace=".", **podcast):
    """A workbook that has counted these lines."""
    Path("access.log").write_text("".join(lines), encoding="utf-8")
    book = footfall.open(workspace, logs=Path("access.log").absolute(), rules="starter", podcast=podcast)
    book.count_downloads()
    return book


def outcomes(book):
    return book.mart("podcast_funnel").groupby("outcome")["lines"].sum().to_dict()


def figures(workspace="."):
    """Every published count."""
    book = footfall.open(workspace)
    names = [name for name in book.marts() if name not in ("podcast_days", "podcast_method")]
    return {name: sorted(map(str, book.mart(name).itertuples(index=False))) for name in names}
