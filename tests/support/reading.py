"""What a reader sees on a page."""

import re
from html import unescape
from pathlib import Path
from typing import NamedTuple


def plain(html):
    return " ".join(unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", re.sub("</?time>", "", html))).split())


def number(text):
    return float(text.rstrip("*%").replace(",", ""))


class Table(NamedTuple):
    covers: str
    headings: list
    body: dict  # by label, the cells in sight
    foot: dict
    more: dict
    note: str

    def cell(self, label, heading):
        return {**self.more, **self.body, **self.foot}[label][self.headings.index(heading) - 1]


def _rows(html):
    rows = re.findall(r'(?s)<tr><th scope="row"[^>]*>(.*?)</th>(.*?)</tr>', html)
    return {plain(label): list(map(plain, re.findall(r"(?s)<td[^>]*>(.*?)</td>", cells))) for label, cells in rows}


class Page:
    def __init__(self, path, section=None):
        path = Path(path)
        self.html = (path / "index.html" if path.is_dir() else path).read_text(encoding="utf-8")
        if section:
            self.html = re.search(rf'(?s)<section id="{section}">.*?</section>', self.html)[0]
        self.text = plain(self.html)
        self.alerts = list(map(plain, re.findall(r'(?s)<p class="alert.*?</p>', self.html)))
        self.links = {plain(name): link for link, name in re.findall(r'<a href="([^"]*)">(.*?)</a>', self.html)}
        lines = re.findall(r'(?s)<dt>(.*?)</dt>\s*<dd>(.*?)</dd>\s*<dd class="change">(.*?)</dd>', self.html)
        self.headlines = {plain(name): plain(value) for name, value, _ in reversed(lines)}
        self.changes = {plain(name): plain(change) for name, _, change in reversed(lines)}
        self.tables = {}
        for title, covers, rest in re.findall(r"(?s)<figcaption>(.*?) <small>(.*?)</small>(.*?)</figure>", self.html):
            shown, _, more = rest.partition('<table class="more">')
            body, _, foot = shown.partition("<tfoot>")
            headings = list(map(plain, re.findall(r'<th scope="col"[^>]*>(.*?)</th>', shown)))
            note = plain(rest.partition('<p class="about">')[2])
            self.tables.setdefault(
                plain(title), Table(plain(covers), headings, _rows(body), _rows(foot), _rows(more), note)
            )


def files_in(folder):
    """The reports' own files, without the executed notebooks, which tell of one run."""
    found = (path for path in Path(folder).rglob("*") if path.suffix in (".html", ".csv"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in found if "notebooks" not in path.parent.name}
