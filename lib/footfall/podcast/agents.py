"""Who made a request, by lists in the format of OPAWG's user-agents-v2."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import re2

from footfall.core.errors import InputError
from footfall.inputs import files
from footfall.podcast.block_lists import read_agent_lists
from footfall.workspace.folder import Workspace
from footfall.workspace.settings import STARTER

CLIENT_LISTS = ("bots", "apps", "libraries", "browsers")  # in the order in which they are tried
LISTS = (*CLIENT_LISTS, "devices", "referrers")
WATCH_COPY = "Apple Podcasts (Watch)"
UNKNOWN = "Unknown"


class Agent(NamedTuple):
    client: str
    device: str = ""
    device_kind: str = ""
    token: str = ""  # of an agent that no list knows: its leading letters, which cannot spell an address
    is_bot: bool = False
    is_browser: bool = False


class _Matcher:
    """Finds the first entry that matches, trying all patterns in one pass."""

    def __init__(self, entries: list[dict[str, Any]]) -> None:
        options = re2.Options()
        options.max_mem, options.log_errors = 64 << 20, False
        self._entries, self._patterns = entries, re2.Set.SearchSet(options)
        for entry in entries:
            try:
                self._patterns.Add(entry["pattern"])
            except re2.error:
                raise InputError(f"In {entry['list']}.json, the pattern of {entry['name']!r} is not valid.") from None
        self._patterns.Compile()

    def first(self, text: str) -> dict[str, Any]:
        found = self._patterns.Match(text) if self._entries else None
        return self._entries[min(found)] if found else {}


class Rules:
    def __init__(self, folder: Path, title: str = "lists", blocked: Sequence[str] = ()) -> None:
        """`blocked` are the user's own parts of agents, in lower case."""
        self._blocked = blocked
        self._lists, digest = {}, hashlib.sha256()
        for name in LISTS:
            path = folder / f"{name}.json"
            if name in CLIENT_LISTS and not path.is_file():
                raise InputError(f"{folder} has no {path.name}. --rules takes a folder of OPAWG's src/*.json files.")
            try:
                entries = json.loads(path.read_bytes())["entries"] if path.exists() else []
                self._lists[name] = [
                    {
                        "list": name,
                        "name": entry["name"] + "",
                        "pattern": entry["pattern"] + "",
                        "category": entry.get("category"),
                    }
                    for entry in entries
                ]
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    f"{path} is not an OPAWG list: it needs `entries`, each with a name and a pattern."
                ) from None
            digest.update(json.dumps(self._lists[name]).encode())
        self.name = f"{title} {digest.hexdigest()[:8]}"
        if blocked:
            self.name += f", own agents {hashlib.sha256(json.dumps(blocked).encode()).hexdigest()[:8]}"

    @cached_property
    def matchers(self) -> tuple[_Matcher, _Matcher, _Matcher]:
        clients = [entry for name in CLIENT_LISTS for entry in self._lists[name]]
        return _Matcher(clients), _Matcher(self._lists["devices"]), _Matcher(self._lists["referrers"])

    def classify(self, agent: str) -> Agent:
        agent = agent.replace("\n", "").replace("\r", "")
        entry, device = self.matchers[0].first(agent), self.matchers[1].first(agent)
        if entry:
            is_bot, token = entry["list"] == "bots" or entry["category"] == "bot", ""
        else:
            # CloudFront fetches from its origin under its own name, for any number of listeners.
            is_bot = not agent.strip() or bool(re.search("(?i)bot|crawler|spider|^Amazon CloudFront$", agent))
            token = "".join(re.findall(r"^[A-Za-z][A-Za-z_-]{0,39}", agent)) or "(no name)"
        folded = agent.casefold()
        is_bot = is_bot or any(part in folded for part in self._blocked)
        names = entry.get("name", UNKNOWN), device.get("name", UNKNOWN), device.get("category") or "unknown"
        return Agent(*names, token, is_bot, entry.get("list") == "browsers")

    def referrer(self, url: str) -> str:
        return str(self.matchers[2].first(url).get("name", "Other")) if url else ""


def rules_of(workspace: Workspace) -> Rules:
    chosen = workspace.settings.rules or workspace.rules
    blocked = read_agent_lists(files.find(workspace.settings.podcast.blocked_agents), workspace.settings.encoding)
    if chosen == STARTER:
        return Rules(Path(__file__).parent / STARTER, "starter lists", blocked)
    if not workspace.settings.rules and not workspace.rules.is_dir():
        raise InputError(
            "Counting needs lists of podcast apps and bots, and this workspace has none. Do one of these:\n"
            "  footfall rules fetch    downloads OPAWG's lists\n"
            "  --rules FOLDER          uses your copy of them\n"
            "  --rules starter         uses a small built-in set, which misses rarer apps and bots"
        )
    return Rules(Path(chosen), "OPAWG lists", blocked)
