"""Whole runs in a workspace whose notebooks were edited, copied, or kept from the released version."""

import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

import footfall
from support.hits import day_of_hits, visit, write
from support.logs import request


def edit(name, old, new, to=None):
    notebook = nbformat.read(f"notebooks/{name}.ipynb", 4)
    assert old in notebook.cells[1].source
    notebook.cells[1].source = notebook.cells[1].source.replace(old, new)
    nbformat.write(notebook, f"notebooks/{to or name}.ipynb")


@pytest.mark.slow
def test_values_left_in_cells_change_no_figure(command):
    command("init", ".", "--rules", "starter")
    write("hits.jsonl", [*day_of_hits(), visit(1, "2026-06-02T10:00:00", 90), visit(1, "2026-06-09T10:00:00", 91)])
    write("old.jsonl", day_of_hits(first=500))
    Path("access.log").write_text(request("2026-04-01 10:00"))  # long before the period that explore asks about
    command("podcast", "access.log")
    edit("01_load", "hits = None", 'hits = "old.jsonl"')
    edit("02_sessionise", "sessions = None", 'sessions = {"gap": "5m"}')
    edit("04_web_report", "date = None", 'date = "2026-06-09"')
    edit("explore", 'period = "7d"', 'period = "2d"\nsessions = 120', to="07_mine")
    arguments = ["run", "--hits", "hits.jsonl", "--from", "2026-06-01", "--to", "2026-06-02"]
    done = subprocess.run([sys.executable, "-m", "footfall", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [line.partition(" in its")[0] for line in done.stderr.splitlines() if "parameters cell" in line] == [
        "01_load.ipynb sets `hits`",
        "02_sessionise.ipynb sets `sessions`",
        "04_web_report.ipynb sets `date`",
    ]
    traffic = footfall.open().mart("daily_traffic", "2026-06-01", "2026-06-01")
    assert traffic[["events", "sessions"]].sum().tolist() == [40, 10]
    mine = nbformat.read("reports/2026-06-02/notebooks/07_mine.ipynb", 4)
    printed = "".join(output.get("text", "") for cell in mine.cells for output in cell.get("outputs", ()))
    assert printed.startswith(f"Workspace: {Path.cwd()}") and "Reported days: 2026-06-01 to 2026-06-02" in printed
    assert "For 2026-06-01..2026-06-02" in printed and "There are no logs for 2026-06-01..2026-06-02" in printed
