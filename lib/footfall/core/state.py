"""The small JSON files in which footfall remembers things between runs."""

import hashlib
import json
from pathlib import Path
from typing import Any

from footfall.core import atomic
from footfall.core.errors import FootfallError


def read_state(path: Path, remedy: str = "", key: str = "") -> dict[str, Any]:
    """A JSON file of ours, or nothing if it is absent.

    If it is damaged, or lacks `key`, `remedy` tells the user what to do. A file with no remedy can be made again from
    the rest, so it then counts as absent.
    """
    try:
        state = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError:
        state = None
    if isinstance(state, dict) and (not key or key in state):
        return state
    if remedy:
        raise FootfallError(f"{path} is damaged. {remedy}")
    return {}


def write_state(path: Path, state: dict[str, Any]) -> None:
    atomic.write_text(path, json.dumps(state, default=str))


def digest(value: object) -> str:
    """Something short to remember, by which to see that a value's repr has changed."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
