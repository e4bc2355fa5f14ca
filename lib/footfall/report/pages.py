"""A page is put together from parts, each of which one stage has rendered."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Self

from footfall.core import atomic
from footfall.report.markup import render, render_part
from footfall.report.topics import Section
from footfall.report.words import UNKNOWN
from footfall.workspace.folder import Workspace

LEVELS = ("fail", "warn", "note")


@dataclass
class Part:
    """A section as it is saved."""

    title: str = ""
    html: str = ""
    alerts: Sequence[Sequence[str]] = ()  # each a level and a text
    method: Sequence[str] = ()
    links: Mapping[str, str] = field(default_factory=dict)
    # For the index:
    figures: Sequence[str] = ()
    headlines: str = ""

    @classmethod
    def of(cls, section: Section) -> Self:
        known = [line for line in section.headlines if line.text != UNKNOWN]
        figures = [f"{line.text} {line.name[0].lower()}{line.name[1:]}" for line in known[:1]]
        figures += [f"{line.name} {line.text}" for line in known[1:] if line.style == "money"]
        if figures and (flags := section.covers.partition("(")[2]):
            figures[-1] += f" ({flags}"
        html, headlines = render_part("body", section), render_part("headlines", section)
        return cls(section.title, html, section.alerts, section.method, section.links, figures, headlines)


def compose(
    workspace: Workspace, heading: str, kicker: str, parts: Mapping[str, Part], links: Mapping[str, str] | None = None
) -> str:
    """`links` lead to other pages, by their names."""
    alerts = dict.fromkeys(tuple(alert) for part in parts.values() for alert in part.alerts)
    return render(
        "page",
        workspace=workspace,
        heading=heading,
        kicker=kicker,
        links=links or {},
        alerts=sorted(alerts, key=lambda alert: LEVELS.index(alert[0])),
        parts={name: part for name, part in parts.items() if part.html},
        method=list(dict.fromkeys(line for part in parts.values() for line in part.method)),
    )


def write(path: Path, text: str) -> None:
    """A page that is right already is left alone, so that whatever copies or serves it sees no change."""
    if not path.is_file() or path.read_bytes() != text.encode():
        atomic.write_text(path, text)


@lru_cache(10_000)
def safe_name(name: str) -> str:
    """A tenant's name comes from a URL. Two names never share a file, even where the file system ignores case."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,79}(?<!\.)", name):
        return name
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40]
    return f"{readable or 'tenant'}~{hashlib.sha256(name.encode()).hexdigest()[:12]}"
