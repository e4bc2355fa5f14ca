"""Daily figures from web and podcast logs. docs/api.md describes the names below."""

from importlib import import_module
from typing import Any

# Imported on first use, so that a command pays only for the engines that it needs.
_HOMES = {
    "open": "footfall.workbook",
    "begin": "footfall.notebook",
    "sessionise": "footfall.sessions.frames",
    "FootfallError": "footfall.core.errors",
    "InputError": "footfall.core.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        from footfall.core.errors import no_attribute

        raise no_attribute("footfall", name, _HOMES)
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
