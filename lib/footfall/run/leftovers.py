"""Where a forgotten visitor's id may still be shown: in notebooks that were executed, and pages that were written."""

import re
from pathlib import Path

from footfall.core import atomic
from footfall.core.messages import say
from footfall.formats.ids import ids_of
from footfall.workspace.folder import Workspace

SHORTEST_ID = 8  # a shorter one cannot be told from a figure or a word
_NOTICE = "<!doctype html><title>Removed</title><p>This notebook showed a visitor who has since been forgotten.</p>\n"


def clear(workspace: Workspace, visitor: str) -> None:
    """Remove a run's copies of notebooks that show the id, and name the other files that do."""
    spellings = [text for text in (visitor.strip(), str(ids_of([visitor])[0])) if len(text) >= SHORTEST_ID]
    if not spellings:
        say("The id is too short to look for in reports and notebooks. Only notebooks of your own can show it.")
        return
    # In a notebook's JSON, a line break or a tab before the id ends in a letter.
    pattern = re.compile(rb"(?:(?<!\w)|(?<=\\[nt]))(?:%b)(?!\w)" % b"|".join(re.escape(s.encode()) for s in spellings))

    def showing(folder: Path) -> list[Path]:
        texts = ((path, path.read_bytes()) for path in sorted(folder.rglob("*")) if path.is_file())
        return [path for path, text in texts if any(s.encode() in text for s in spellings) and pattern.search(text)]

    for path in showing(workspace.reports):
        if path.suffix == ".ipynb":
            path.unlink()
            say(f"Removed {path}, which showed the id.")
        elif path.match("notebook-*.html") or path.match("notebooks/*.html"):
            atomic.write_text(path, _NOTICE)
            say(f"Emptied {path}, which showed the id.")
        else:
            say(f"{path} still shows the id. Run its day again, or delete it.")
    for path in showing(workspace.notebooks):
        say(f"{path} is yours, and still shows the id. Clear its outputs.")
