"""A daily run against papermill's bare cost, and every interface on a tiny input and on ten times the usual."""

import json
import os
import shutil
import sys
from datetime import date
from pathlib import Path

from footfall.sample.events import write_events
from footfall.sample.hits import write_hits
from footfall.sample.logs import day_of_logs
from harness import FOOTFALL, main, python, show, timed

DAY = date(2026, 6, 10)
BARE = """
import papermill, sys
for _ in range(6):
    papermill.execute_notebook(sys.argv[1], sys.argv[2], kernel_name='python3', language='python', progress_bar=False)
"""
CALLS = """
import footfall, pandas, sys, time
book = footfall.open(sys.argv[1], date='2026-06-10')
frame = pandas.read_parquet(sys.argv[2])
calls = [
    "book.mart('pages')", "book.sql('FROM dds.session_dist SELECT source, count() GROUP BY 1')",
    "book.query('SELECT count(DISTINCT session_id) FROM sessionised')", "book.chart('sources')._repr_html_()",
    "book.funnel(['/product/*', 'purchase'])", "book.retention('add_to_cart')", "footfall.sessionise(frame)",
]
with open(sys.argv[3], 'w') as out:
    for call in calls:
        start = time.perf_counter()
        eval(call)
        print(f'{call.partition("(")[0]:<46}{time.perf_counter() - start:7.2f} s', file=out)
"""


def inputs(folder, scale):
    """The usual day is 100,000 hits, 100,000 events and 50,000 log lines."""
    if not (folder := folder / f"day-{scale}").exists():
        folder.mkdir()
        write_hits(folder / "hits.jsonl", DAY, round(25_000 * scale), seed=3)
        write_events(folder / "events.parquet", DAY, 1, round(100_000 * scale), round(30_000 * scale), seed=3)
        (folder / "access.log").write_text("".join(day_of_logs(DAY, round(21_500 * scale), seed=3)))
    return folder / "hits.jsonl", folder / "events.parquet", folder / "access.log"


def run(workspace, *arguments):
    return [*FOOTFALL, "run", "--workspace", workspace, "--rules", "starter", "--timezone", "Europe/Oslo", *arguments]


def daily(folder):
    hits, _, log = inputs(folder, 1)
    print(*(f"{path.read_bytes().count(10):,} lines in {path.name}" for path in (hits, log)))
    cell = {"cell_type": "code", "source": "import pandas, duckdb, matplotlib.pyplot", "metadata": {}, "outputs": []}
    notebook = {"cells": [cell | {"execution_count": None}], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    (folder / "bare.ipynb").write_text(json.dumps(notebook))
    bare = show("papermill, six bare notebooks", timed(python(BARE, folder / "bare.ipynb", folder / "out.ipynb")))
    workspace = folder / "workspace"
    ours = timed(run(workspace, "--hits", hits, "--logs", log, "--date", DAY), lambda: shutil.rmtree(workspace, True))
    show("footfall run", ours, f"{ours.seconds / bare.seconds:.2f}x the bare notebooks")


def nothing_new(folder):
    """RELEASE names the `lib` folder of another release, which is then timed beside this one."""
    hits, workspace, timings = inputs(folder, 1)[0], folder / "workspace", []
    for label, library in {"the other release": os.environ.get("RELEASE"), "this one": ""}.items():
        if library is not None:
            shutil.rmtree(workspace, ignore_errors=True)
            command = [
                *(["env", f"PYTHONPATH={library}"] if library else []),
                *run(workspace, "--hits", hits, "--date", DAY),
            ]
            show(f"four stages, {label}", timed(command, repeats=1))
            timings.append(timing := timed(command))
            show("  with nothing new", timing, f"{timing.seconds / timings[0].seconds:.2f}x")


def start(folder):
    floor = show("importing duckdb, numpy, pyarrow", timed(python("import duckdb, numpy, pyarrow.parquet"), repeats=15))
    (folder / "small.csv").write_text(
        "visitor,time\n" + "".join(f"{n % 9},2026-06-01 09:{n % 60:02}:00\n" for n in range(1000))
    )
    small = {"Parquet": inputs(folder, 0.01)[1], "CSV": folder / "small.csv"}
    commands = {
        f"sessionise 1,000 rows of {name}": ["sessionise", path, "--out", folder / "out.parquet"]
        for name, path in small.items()
    }
    for name, arguments in ({"--help": ["--help"]} | commands).items():
        timing = timed([*FOOTFALL, *arguments], repeats=15)
        show(name, timing, f"{timing.seconds / floor.seconds:.2f}x the imports")


def wide(folder):
    for scale in (0.01, 10):
        print(f"{scale} times the usual day")
        (hits, events, log), workspace = inputs(folder, scale), folder / "workspace"
        shutil.rmtree(workspace, ignore_errors=True)
        everything = run(workspace, "--hits", hits, "--events", events, "--logs", log, "--date", DAY)
        show("run", timed(everything, repeats=1))
        for name, stage in json.loads((workspace / "data/last_run.json").read_bytes())["stages"].items():
            print(f"  {name:<44}{stage['seconds']:7.2f} s")
        show("run, with nothing new", timed(everything, repeats=1))
        explore = Path(__file__).parents[2] / "notebooks/explore.ipynb"
        show(
            "explore.ipynb",
            timed(
                [sys.executable, "-m", "papermill", explore, folder / "out.ipynb", "-p", "workspace", workspace],
                repeats=1,
            ),
        )
        timed(python(CALLS, workspace, events, folder / "calls.txt"), repeats=1)
        print((folder / "calls.txt").read_text(), end="")
        for name, arguments in {
            "load": [hits, "--workspace", workspace / "other"],
            "load --replace-day": [DAY, hits, "--workspace", workspace],
            "check": ["--workspace", workspace],
            "sql": ["SELECT * FROM ods.event_dist", "--workspace", workspace],
            "podcast": [log, "--rules", "starter", "--workspace", workspace / "other"],
            "podcast --recount": [log, "--rules", "starter", "--workspace", workspace],
            "prune": [log, "--workspace", workspace],
            "sessionise": [events, "--out", folder / "out.parquet"],
            "export": ["episode_stats", "--workspace", workspace],
            "status": ["--workspace", workspace],
            "init": [workspace / "new", "--rules", "starter"],
            "ddl": [],
        }.items():
            show(name, timed([*FOOTFALL, *name.split(), *arguments], repeats=1))


if __name__ == "__main__":
    main(__doc__, daily=daily, nothing_new=nothing_new, start=start, wide=wide)
