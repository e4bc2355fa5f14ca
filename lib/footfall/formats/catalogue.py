"""The formats that there are, shipped or the workspace's own, and which of them a file is in."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import re2

from footfall.core import engine
from footfall.core.errors import InputError
from footfall.core.text import decoding
from footfall.inputs.content import STEP_BYTES, Content, digest
from footfall.inputs.intake import UnknownFormat
from footfall.inputs.tables import plain
from footfall.workspace.folder import Workspace

KINDS = ("hits", "requests")


@dataclass(frozen=True)
class Format:
    name: str  # of one of the user's own, it ends in a digest, so that a change makes it another format
    path: Path
    text: str

    def says(self, key: str) -> str:
        """What a line such as `-- gives: hits` at the top of the file says. A long list repeats its key."""
        return ", ".join(re.findall(rf"(?mi)^-- {key}: *(.*?)\s*$", self.text))

    @property
    def headerless_columns(self) -> list[str]:
        """The names of the tab-separated cells, in a file that is recognised by its lines."""
        return re.findall(r"[^,\s]+", self.says("headerless columns"))

    @cached_property
    def fields(self) -> dict[str, str]:
        """For a format with a column map: the usual names of each field."""
        return dict(re.findall(r"(?m)^-- field (\w+): *(.*?) *$", self.text))

    @property
    def needs(self) -> list[list[str]]:
        """The fields that a column map must find: one of each list."""
        return [need.strip().split(" or ") for need in self.says("needs fields").split(",") if need]

    @property
    def title(self) -> str:
        return self.says("title") or self.path.stem

    def query(self, **fragments: object) -> str:
        return engine.filled(self.text, **fragments)

    @cached_property
    def pattern(self) -> Any:
        """For a format of lines: what one of them contains."""
        options = re2.Options()
        options.log_errors = False
        try:
            return re2.compile(f"(?m){self.says('a line has')}".encode(), options) if self.says("a line has") else None
        except re2.error:
            raise InputError(f"In {self.path}, `a line has` is not a regular expression that RE2 accepts.") from None

    def lacks(self, names: Collection[str], key: str = "has columns") -> list[str]:
        """For a format that needs each of `a, b or c` in any letter case: what these columns lack."""
        present, choices = set(map(plain, names)), filter(None, self.says(key).split(","))
        return [choice.strip() for choice in choices if present.isdisjoint(map(plain, choice.split(" or ")))]

    def fits_columns(self, names: Collection[str]) -> bool:
        return bool(self.says("has columns")) and not self.lacks(names)


class Formats:
    """Those that give one kind of record. The workspace's own are tried first."""

    def __init__(self, workspace: Workspace, kind: str) -> None:
        own = [_read(path, is_own=True) for path in sorted((workspace.root / "formats").glob("[!.]*.sql"))]
        shipped = [_read(path, is_own=False) for path in sorted(Path(__file__).parent.glob("*.sql"))]
        self._kind, self._others = kind, [format for format in own + shipped if format.says("gives") != kind]
        self.by_name = {format.name: format for format in own + shipped if format.says("gives") == kind}
        self.own = " ".join(format.name for format in own if format.name in self.by_name)

    def of_text(self, text: bytes) -> Format | None:
        return next((f for f in self.by_name.values() if f.pattern and f.pattern.search(text)), None)

    def knows_lines(self, text: bytes) -> bool:
        """Is it in a format of lines, of whatever kind?"""
        return any(f.pattern and f.pattern.search(text) for f in [*self.by_name.values(), *self._others])

    def of_lines(self, content: Content) -> Format | None:
        """A damaged file is still of its format, however far down its first sound line is."""
        if (found := self.of_text(content.opening)) or content.is_small:
            return found
        stream, text = content.open(), b""
        while not found and (chunk := stream.read(STEP_BYTES)):
            text = text[-4096:] + chunk
            found = self.of_text(text[text.find(b"\n") + 1 :])
        return found

    def of_columns(self, names: Collection[str]) -> Format | None:
        return next((format for format in self.by_name.values() if format.fits_columns(names)), None)

    def refusal(self, content: Content, detail: str = "") -> UnknownFormat:
        titles = "; ".join(format.title for format in self.by_name.values())
        other = next((f for f in self._others if f.pattern and f.pattern.search(content.opening)), None)
        detail = f"It is {other.title}, which gives {other.says('gives')}." if other else detail
        parts = f"{content.path} is in no format of {self._kind}.", detail, f"The formats are: {titles}."
        return UnknownFormat(" ".join(filter(None, parts)))


def _read(path: Path, is_own: bool) -> Format:
    with decoding(path, "utf-8"):
        text = path.read_text(encoding="utf-8-sig")
    format = Format(f"{path.stem} {digest(text.encode())[:8]}" if is_own else path.stem, path, text)
    if format.says("gives") not in KINDS or not (format.pattern or format.says("has columns") or format.needs):
        raise InputError(
            f"The format {path} must say `-- gives: hits` or `-- gives: requests`, and by what it is recognised: "
            "`-- a line has: PATTERN` or `-- has columns: NAME, NAME`."
        )
    return format
