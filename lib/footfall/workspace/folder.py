"""A workspace: its settings, what it remembers, and every path in it."""

import os
import uuid
from contextlib import AbstractContextManager
from datetime import date
from pathlib import Path
from typing import Any, Self

from footfall.core import atomic, clock
from footfall.core.errors import InputError, nearest
from footfall.core.state import read_state, write_state
from footfall.workspace import migrations
from footfall.workspace.settings import PARAMS_FILE, Settings, read_settings


def shipped(folder: str) -> Path:
    """`notebooks` or `params`: inside the package when installed from a wheel, at the top in a checkout."""
    package = Path(__file__).parent.parent
    return package / folder if (package / folder).is_dir() else package.parent.parent / folder


def is_workspace(folder: Path) -> bool:
    return (folder / "data" / "workspace.json").is_file() or (folder / PARAMS_FILE).is_file()


def enclosing_workspace() -> Path | None:
    """The current folder if it is a workspace, or the workspace whose `notebooks/` it lies in."""
    here = Path.cwd()
    above = [folder.parent for folder in (here, *here.parents) if folder.name == "notebooks"]
    return next(filter(is_workspace, [*above[:1], here]), None)


def require_workspace(folder: Path) -> None:
    """For reading, which must not make a workspace out of a misspelt path."""
    if is_workspace(folder):
        return
    beside = [other.name for other in folder.parent.glob("*") if os.access(other, os.X_OK) and is_workspace(other)]
    hint = nearest(folder.name, beside)
    hint = hint if hint.startswith("Did") else "Check the path, or make one with `footfall init`."
    raise InputError(
        f"{folder} is not a workspace. {hint}" if folder.is_dir() else f"No such workspace: {folder}. {hint}"
    )


class Workspace:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.root = settings.workspace.absolute()
        self.notebooks = self.root / "notebooks"
        self.reports = self.root / "reports"
        self.rules = self.root / "rules"
        self.data = self.root / "data"
        self.sample = self.data / "sample"
        self.marts = self.data / "marts"
        self.warehouse = self.data / "warehouse"
        self.sessionised = self.data / "sessionised"
        self.podcast = self.data / "podcast"
        self.web_state = self.data / "web.json"
        self.lines = self.data / "lines"
        self.log_hours = self.lines / "podcast_hours.json"
        self.checks_state = self.data / "checks.json"
        self.forgotten = self.data / "forgotten.json"
        self.last_run = self.data / "last_run.json"
        self._scratch = self.data / "scratch"
        self._record = self.data / "workspace.json"
        if not self._record.exists():
            with self.lock("record"):
                if not self._record.exists():
                    record = {"format": migrations.FORMAT, "id": uuid.uuid4().hex, "demo": settings.demo}
                    write_state(self._record, record)
        migrations.upgrade(self)
        self.is_demo = bool(self.recall("demo"))
        if settings.demo and not self.is_demo:
            raise InputError(f"{self.root} is a real workspace, so the sample stays out of it. Name an empty folder.")
        self.named_zone: str | None = settings.timezone or self.recall("timezone")
        self.zone = self.named_zone or "UTC"

    @classmethod
    def open(cls, root: str | Path | None = None, params: Path | None = None, **settings: Any) -> Self:
        return cls(read_settings(params, workspace=root, **settings))

    @classmethod
    def to_read(cls, settings: Settings) -> Self:
        """No misspelling leads to the current folder or to an empty one, so those may still become workspaces."""
        root = settings.workspace
        if root != Path.cwd() and not (root.is_dir() and not any(root.iterdir())):
            require_workspace(root)
        return cls(settings)

    @property
    def has_hits(self) -> bool:
        settings = self.settings
        return bool(settings.hits or settings.kafka or settings.warehouse.attach or self.recall("warehouse"))

    def recall(self, key: str) -> Any:
        remedy = "Restore it from a backup, or delete it and give --timezone once more."
        return read_state(self._record, remedy, "format").get(key)

    def remember(self, **values: Any) -> None:
        if any(self.recall(key) != value for key, value in values.items()):
            with self.lock("record"):
                write_state(self._record, read_state(self._record) | values)

    @property
    def zone_of_figures(self) -> str:
        """A new setting changes no stored figure until the stages have run with it."""
        return (self.recall("timezone") or "UTC") if self.marts.is_dir() else self.zone

    def keep_zone(self) -> None:
        """Stages call this once they have succeeded, so that a refused change of zone is not remembered."""
        self.remember(timezone=self.named_zone)

    def secret(self, name: str) -> str | None:
        """A `FOOTFALL_*` variable. A demo workspace sees none, so the sample never reaches a real store."""
        return None if self.is_demo else os.environ.get(f"FOOTFALL_{name}", "").strip() or None

    def lock(self, name: str) -> AbstractContextManager[None]:
        return atomic.lock(self.data / "locks" / name, f"this workspace's {name}")

    def is_locked(self, name: str) -> bool:
        return atomic.is_held(self.data / "locks" / name)

    def scratch(self, name: str) -> AbstractContextManager[Path]:
        atomic.private_folder(self._scratch)
        return atomic.scratch(self._scratch / name)

    def hide_addresses(self) -> None:
        """Close to other users each folder that may hold addresses, or their hashes."""
        for folder in (self.warehouse, self.podcast, self._scratch):
            if folder.is_dir():
                atomic.private_folder(folder)

    def report(self, day: date) -> Path:
        return self.reports / str(day)

    def today(self) -> date:
        return clock.day_of(clock.to_us(clock.now()), self.zone)

    def reported_days(self) -> list[date]:
        settings = self.settings
        if settings.date_from and settings.date_to:
            return clock.days_between(settings.date_from, settings.date_to)
        return [settings.date or self.today() - clock.DAY]
