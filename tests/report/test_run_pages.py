"""What a run itself puts on the pages: failures, refusals, its notebooks, and the edits of a report notebook."""

import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

import footfall
from footfall.report.editor import kind_named
from footfall.run.parameters import OF_A_PAGE
from footfall.run.record import RunRecord
from footfall.workspace.folder import shipped
from support.hits import day_of_hits, write
from support.reading import Page, files_in
from support.shows import june, plays, reported

DAY = ["--date", "2026-06-01"]


def run(*arguments, status=0):
    done = subprocess.run([sys.executable, "-m", "footfall", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def test_the_web_notebook_lists_what_a_report_without_it_shows():
    cells = [cell.source for cell in nbformat.read(shipped("notebooks") / "04_web_report.ipynb", 4).cells]
    listed = {"headlines": [], "charts": []}
    pages = type("Pages", (), {name: lambda _, *names, name=name: listed[name].extend(names) for name in listed})()
    for source in (source for source in cells if source.startswith("pages.")):
        exec(source, {"pages": pages, **dict.fromkeys(OF_A_PAGE)})
    layout = kind_named("web").full_layout()
    assert tuple(listed["headlines"]) == layout.headlines
    assert [name for name in listed["charts"] if name != "event_trend"] == [
        name for name in layout.charts if name != "event_trend"
    ]
    assert "event_trend" in listed["charts"]


@pytest.mark.slow
def test_an_edited_cell_changes_every_page_and_a_report_on_request(command):
    command("init", ".", "--rules", "starter")
    write("hits.jsonl", day_of_hits() + day_of_hits("2026-06-02", first=100))
    run("run", "--hits", "hits.jsonl", *DAY)
    notebook = nbformat.read("notebooks/04_web_report.ipynb", 4)
    notebook.cells = [cell for cell in notebook.cells if not cell.source.startswith('pages.charts("sources"')]
    notebook.cells.insert(-1, new_code_cell('pages.ranking("Kinds", "events", by="event")'))
    nbformat.write(notebook, "notebooks/04_web_report.ipynb")
    before = files_in("reports")
    run("report", "--period", "all", "--where", "page=/", "--out", "asked.html")
    assert files_in("reports") == before and "Sources" in Page("reports/2026-06-01").tables
    run("run", "--only", "web_report", "--date", "2026-06-02")
    totals = {"asked.html": "80", "reports/2026-06-01": "40", "reports/2026-W23": "80", "reports/2026-06": "80"}
    for name, total in totals.items():
        assert "Sources" not in Page(name).tables and Page(name).tables["Kinds"].foot["Total"] == [total]


@pytest.mark.slow
def test_a_failure_shows_on_the_index_a_refusal_leaves_no_trace_and_a_renamed_stage_no_link(command):
    Path("events.csv").write_text("visitor,time\nada,2026-06-01 09:00\nbo,\n")
    Path("notebooks").mkdir()
    nbformat.write(new_notebook(cells=[new_code_cell("print('mine')")]), "notebooks/07_old.ipynb")
    run("run", "--events", "events.csv", *DAY)
    day = Page("reports/2026-06-01")
    assert day.links["old"] == "notebook-old.html" and "no usable time" in day.alerts[0]
    assert "as it was when it ran" in Page("reports/2026-06-01/notebook-old.html").text
    listing = Page(Path("reports/2026-06-01") / day.links["The run's notebooks"])
    assert "1 session" in Page(Path("reports/2026-06-01/notebooks") / listing.links["02_sessionise"]).text

    before = files_in("reports")
    run("run", "--events", "events.csv", "--date", "2026-07-01", status=2)
    assert files_in("reports") == before and not Path("reports/2026-07-01").exists()

    run("run", "--events", "gone.csv", "--date", "2026-06-02", status=2)
    assert "The stage sessionise failed" in Page("reports").alerts[0] and "gone.csv" in Page("reports").alerts[0]

    Path("notebooks/07_old.ipynb").rename("notebooks/07_new.ipynb")
    run("run", "--events", "events.csv", *DAY)
    assert "failed" not in Page("reports").text
    assert "new" in Page("reports/2026-06-01").links and "old" not in Page("reports/2026-06-01").links
    assert not list(Path("reports").rglob("*old*"))


def test_a_failure_stays_on_the_pages_of_its_own_days(command):
    reports = reported(plays(1, 5) + plays(20, 5), 1, 20)
    workspace = footfall.open().workspace
    RunRecord(workspace, [june(20)], is_whole=False).stage("podcast_count", status="failed", detail="no disk")
    RunRecord(workspace, [june(1)], is_whole=False).end("ok")
    reported([], 1)
    assert "no disk" in Page(reports / "2026-06-20").alerts[0] and "no disk" not in Page(reports / "2026-06-01").text


@pytest.mark.slow
def test_a_renamed_report_notebook_still_makes_the_pages(command):
    command("init", ".", "--rules", "starter")
    write("hits.jsonl", day_of_hits())
    notebook = nbformat.read("notebooks/04_web_report.ipynb", 4)
    notebook.cells.insert(-1, new_code_cell('pages.note("Prices include VAT.")'))
    nbformat.write(notebook, "notebooks/04_shop_report.ipynb")
    Path("notebooks/04_web_report.ipynb").unlink()
    run("run", "--hits", "hits.jsonl", *DAY)
    run("report", "--out", "asked.html")
    assert "include VAT" in Page("reports/2026-06-01").text and "include VAT" in Page("asked.html").text
