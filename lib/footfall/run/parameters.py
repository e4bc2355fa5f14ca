"""Which names in a parameters cell are settings, which are misspelt, and which are the user's own."""

import ast
import difflib
import os
import re
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from footfall.core.clock import as_day
from footfall.core.errors import InputError
from footfall.workspace.folder import Workspace
from footfall.workspace.settings import STARTER, Settings

SETTINGS = ("params", *Settings.model_fields)
DAYS = ("date", "date_from", "date_to")
OF_A_PAGE = ("period", "where", "out")  # the report notebooks' parameters that are no settings
OF_THE_RUN = "footfall_settings"  # the parameter in which a run passes all of its settings
COMPUTED: Any = object()  # stands for a value that the cell's text does not show

_SECTIONS = ("kafka", "columns", "sessions", "warehouse", "web", "podcast")
_PATHS = ("params", "hits", "events", "logs", "rules")


def assigned(source: str) -> dict[str, Any]:
    """The names to which a cell assigns, each with its value or COMPUTED."""
    try:
        tree = ast.parse(re.sub(r"(?m)^[%!].*", "", source))
    except (SyntaxError, ValueError):
        return {}
    mentions = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]
    values: dict[str, Any] = {}
    blocks = (statement for statement in tree.body if isinstance(statement, ast.If | ast.Try | ast.With))
    for statement in [*tree.body, *(inner for block in blocks for inner in ast.walk(block))]:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            for target in targets:
                names = [each.id for each in getattr(target, "elts", [target]) if isinstance(each, ast.Name)]
                values |= dict.fromkeys(names, COMPUTED)
                if isinstance(target, ast.Name) and mentions.count(target.id) == 1 and statement in tree.body:
                    with suppress(ValueError, TypeError):
                        values[target.id] = ast.literal_eval(statement.value)
    return values


def is_setting(name: str, value: Any, root: Path) -> bool:
    """A setting's name is not enough: `sessions = 120` and `events = ["purchase"]` are an analyst's own."""
    if name not in SETTINGS:
        return False
    if value is None or value is COMPUTED:
        return True
    if name in _SECTIONS:
        return isinstance(value, dict)
    if name in ("hits", "logs") and isinstance(value, str):  # even if it names nothing, as a misspelt folder does
        return True
    if name in _PATHS:
        return any(_is_path(each, root) for each in (value if isinstance(value, list | tuple) else [value]))
    return isinstance(value, str | int | date | os.PathLike)


def _is_path(value: Any, root: Path) -> bool:
    if isinstance(value, str):
        return value == STARTER or bool(re.search(r"[/.*~]", value)) or os.access(root / value, os.F_OK)
    return isinstance(value, os.PathLike)


def meant_by(name: str, value: Any, root: Path) -> str | None:
    """The parameter of which `name` is a misspelling, if it looks like one and the value would suit it."""
    known = (*SETTINGS, *OF_A_PAGE)
    close = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.75)
    if name in known or not close:
        return None
    meant, words = close[0], re.split(r"[_\d]", name)
    if meant in words:  # such as date2 or other_workspace
        return None
    if meant in DAYS:
        with suppress(InputError):
            return meant if isinstance(value, str | date) and as_day(value) else None
        return None
    if meant == "demo":
        return meant if isinstance(value, bool) else None
    if meant in OF_A_PAGE:
        return meant if isinstance(value, str | dict) else None
    return meant if value is not None and is_setting(meant, value, root) else None


def differs(name: str, value: Any, workspace: Workspace) -> bool:
    """Whether a setting that was left in a cell says something else than the workspace's."""
    settings = workspace.settings
    if value is None or (name == "demo" and value is False):  # as the notebooks are shipped
        return False
    if name == "params":
        return True
    if name == "timezone":
        return bool(value != workspace.zone)
    try:
        if name in DAYS:
            return bool(as_day(value) != getattr(settings, name))
        if name == "workspace":
            return (workspace.root / Path(value).expanduser()).resolve() != workspace.root and value != ".."
        left = getattr(Settings.model_validate({name: value}, context={"root": workspace.root}), name)
    except (InputError, ValidationError, TypeError):
        return True
    held = getattr(settings, name)
    if isinstance(left, BaseModel):
        return any(getattr(left, key) != getattr(held, key, None) for key in left.model_fields_set)
    return bool(left != held)
