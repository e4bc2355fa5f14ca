"""Give a workspace params and notebooks to edit. Files that are there are left alone."""

import json
import re

from footfall.core import atomic
from footfall.core.messages import say
from footfall.run.plan import digest_of, read_notebook
from footfall.workspace.folder import Workspace, shipped
from footfall.workspace.settings import PARAMS_FILE

_THIS_ONE = 'workspace = "."  # the one that this notebook lies in, or the path of another'


def initialise(workspace: Workspace) -> str:
    rules = workspace.settings.rules
    if rules:
        from footfall.podcast.agents import rules_of

        rules_of(workspace)
    if not (params := workspace.root / PARAMS_FILE).exists():
        text = (shipped("params") / "template.yml").read_text(encoding="utf-8")
        for name, value in {"timezone": workspace.named_zone, "rules": rules}.items():
            if value:
                line = next(line for line in text.splitlines() if line.startswith(f"# {name}:"))
                text = text.replace(line, f"{name}: {json.dumps(str(value), ensure_ascii=False)}")
        atomic.write_text(params, text)
    for source in sorted(shipped("notebooks").glob("*.ipynb")):
        if not (copy := workspace.notebooks / source.name).exists():
            notebook = read_notebook(source)
            for cell in notebook["cells"]:
                if cell["cell_type"] == "code":
                    cell |= {"outputs": [], "execution_count": None}
                    cell["source"] = re.sub(r"(?m)^workspace = None.*", _THIS_ONE, "".join(cell["source"]))
            notebook["metadata"]["footfall"] = digest_of(notebook)
            atomic.write_text(copy, json.dumps(notebook, indent=1, ensure_ascii=False))
    workspace.keep_zone()
    if not rules and not workspace.rules.is_dir():
        from footfall.podcast.fetch import fetch_rules

        say(f"The params and notebooks are in {workspace.root}. Fetching the lists, which only podcasts need.")
        say(fetch_rules(workspace))
    return f"Name your inputs in {params}, then: footfall run --workspace {workspace.root}"
