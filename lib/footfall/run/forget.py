"""Take back what a file gave, whichever input it belongs to, or erase a visitor from all of them."""

import os
from contextlib import suppress
from pathlib import Path

from footfall.core.errors import InputError, nearest
from footfall.core.messages import counted, say
from footfall.formats import forgotten
from footfall.inputs import files
from footfall.metrics.web_refresh import refresh
from footfall.run import leftovers
from footfall.sessions import increments as events
from footfall.sessions.stored import known_files
from footfall.warehouse import forget as hits
from footfall.workspace.folder import Workspace


def forget(workspace: Workspace, file: str | Path | None, visitor: str | int | None) -> str:
    if (file is None) == (visitor is None):
        raise InputError("Name either a file or a visitor to forget.")
    if isinstance(visitor, float):
        raise InputError("Give the visitor's id as text or a whole number. As a float, it may have lost digits.")
    return forget_file(workspace, str(file)) if visitor is None else forget_visitor(workspace, str(visitor))


def forget_visitor(workspace: Workspace, visitor: str) -> str:
    digest, is_attached = forgotten.digest_of(visitor), workspace.settings.warehouse.attach
    is_again = digest in forgotten.digests(workspace)
    leftovers.clear(workspace, visitor)  # first, since whoever completes a killed erasure does not know the id
    messages = hits.forget_visitor(workspace, digest) if workspace.recall("warehouse") and not is_attached else None
    rows = events.forget_visitor(workspace, digest)
    if is_attached:
        raise InputError(
            f"The warehouse is attached, so its hits are not footfall's to erase, and only {counted(rows, 'row')} of "
            "event files went. Delete the visitor where the hits are loaded, and the next run's figures follow."
        )
    if messages is not None:
        say(str(refresh(workspace)))
    say("Your input files and identity map are not changed. Remove the visitor from those yourself.")
    erased = [counted(number, noun) for number, noun in ((messages, "message"), (rows, "row")) if number]
    if erased:
        return f"{' and '.join(erased)} of the visitor erased; later loads keep it out"
    if is_again:
        return "this visitor had been forgotten before, and nothing of it is left; later loads keep it out"
    return "no visitor has this id, so nothing was erased; later loads keep it out"


def forget_file(workspace: Workspace, name: str) -> str:
    has_loaded = bool(workspace.recall("warehouse")) and not workspace.settings.warehouse.attach
    taken = []
    if has_loaded and (messages := hits.forget_file(workspace, name)) is not None:
        taken.append(counted(messages, "message"))
        say(str(refresh(workspace)))
    if (rows := events.forget_file(workspace, name)) is not None:
        taken.append(counted(rows, "row"))
    if not taken:
        known = {Path(path).name for path in known_files(workspace)}
        known |= hits.file_names(workspace) if has_loaded else set()
        hint = nearest(Path(name).name, known) if known else ""
        raise InputError(f"This workspace holds nothing from a file named {name}. {hint}".strip())
    if path := _among_inputs(workspace, name):
        say(f"{path} is still among the inputs. Move it away, or the next run reads it again.")
    return f"{' and '.join(taken)} of {name} taken back"


def _among_inputs(workspace: Workspace, name: str) -> Path | None:
    for source in (*workspace.settings.hits, *workspace.settings.events):
        with suppress(InputError):  # such as a folder that is empty now
            for path, _ in files.find_with_archives([source]):
                if str(path).endswith(f"/{name}") or os.path.realpath(path) == os.path.realpath(name):
                    return path
    return None
