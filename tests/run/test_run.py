"""Scheduled runs, as whole processes."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import footfall
from conftest import ROOT
from support.cluster import PASSWORD
from support.hits import day_of_hits, write
from support.logs import request
from support.machine import wait_until
from support.reading import files_in

FOOTFALL = [sys.executable, "-m", "footfall"]
DAY = ["--date", "2026-06-01"]
pytestmark = pytest.mark.usefixtures("command")


def run(*arguments, status=0, **environment):
    done = subprocess.run(
        [*FOOTFALL, "run", *map(str, arguments)], capture_output=True, text=True, env=os.environ | environment
    )
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
    return done


def stages(done):
    return re.findall(r"(?m)^\[\d/\d\] (\w+):", done.stderr)


def own_notebook(name, *sources):
    cells = [new_markdown_cell("# Mine"), new_code_cell("workspace = date = None", metadata={"tags": ["parameters"]})]
    Path("notebooks").mkdir(exist_ok=True)
    nbformat.write(new_notebook(cells=[*cells, *map(new_code_cell, sources)]), f"notebooks/{name}.ipynb")


def pages(workspace):
    return files_in(Path(workspace) / "reports")


@pytest.mark.slow
def test_the_same_inputs_give_the_same_pages_in_any_zone_and_folder_and_no_address_is_kept():
    addresses = ["198.51.100.23", "2001:db8:1:2::9", "203.0.113.5"]
    lines = [request(f"2026-06-0{day} 10:00", address) for day in (1, 2, 9) for address in addresses[:2]]
    lines += [request(address=addresses[2], agent=f"Odd{addresses[2]}/1"), request(address=addresses[2])[:200] + "\n"]
    Path("access.log").write_text("".join([*lines, request(path=f"/media/{addresses[2]}/x.mp3", status=404)]))
    write(
        "hits.jsonl",
        [*day_of_hits(IPAddress="192.0.2.44"), '{"IPAddress": "192.0.2.44"}', *day_of_hits("2026-06-02", first=50)],
    )
    inputs = [
        "--hits",
        "hits.jsonl",
        "--logs",
        "access.log",
        "--rules",
        "starter",
        "--from",
        "2026-06-01",
        "--to",
        "2026-06-02",
    ]
    odd = 'it\'s a "blåbær" {0} [1] R&D 50%'
    done = run("--workspace", odd, *inputs, TZ="America/Los_Angeles")
    assert stages(done) == ["load", "sessionise", "validate", "web_report", "podcast_count", "podcast_report"]
    assert done.stdout == f"{Path(odd).resolve()}/reports/2026-06-02/index.html\n"
    run("--workspace", "plain", *inputs, TZ="Asia/Tokyo")
    assert pages(odd) == pages("plain") and sum(name.endswith(".html") for name in pages("plain")) == 9
    kept = [path for path in Path("plain").rglob("*") if path.is_file() and "warehouse" not in path.parts]
    book = footfall.open("plain")
    everything = b"".join(path.read_bytes() for path in kept).decode("latin-1") + done.stderr
    everything += "".join(book.mart(name).to_csv() for name in book.marts())
    assert [address for address in [*addresses, "2001:db8", "192.0.2.44"] if address in everything] == []


@pytest.mark.slow
def test_one_input_gives_a_report_of_just_that_and_a_day_without_data_is_named():
    Path("events.csv").write_text("visitor,time\nada,2026-06-01 09:00\n")
    done = run("--events", "events.csv", status=2)
    assert stages(done) == ["sessionise", "web_report"] and "There is data for 2026-06-01" in done.stderr
    page = Path(run("--only", "web_report", *DAY).stdout.strip()).read_text(encoding="utf-8")
    assert re.findall(r"<h2>(.*)</h2>", page) == ["Event files", "Method"]
    assert not Path("data/warehouse").exists() and not Path("data/podcast").exists()


@pytest.mark.slow
def test_a_failed_check_is_at_the_top_and_no_password_shows(cluster, command):
    command("load", write("hits.jsonl", day_of_hits()))
    cluster.run(0, "ALTER TABLE ods.event_rep DELETE WHERE WatchID < 20")
    done = run(*DAY, status=1)
    assert "The stage validate failed" in done.stderr and "03_validate.ipynb" in done.stderr
    page = Path("reports/2026-06-01/index.html").read_text(encoding="utf-8")
    assert page.index("The check “Layer balance” failed") < page.index("<h2>")
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert PASSWORD[:6].encode() not in written + done.stderr.encode()
    status = json.loads(command("status", "--json").out)
    assert (status["ok"], status["checks"]["Layer balance"], status["stages"]["web_report"]["status"]) == (
        False,
        "fail",
        "ok",
    )


@pytest.mark.slow
def test_own_and_edited_notebooks_run_and_unedited_copies_give_way(command):
    command("init", ".", "--rules", "starter", "--timezone", "Europe/Oslo")
    Path("access.log").write_text(request())
    own_notebook("07_mine", "print('<b>', date)")
    own_notebook("Untitled", "1 / 0")
    edited = nbformat.read("notebooks/06_podcast_report.ipynb", 4)
    edited.cells.append(new_code_cell("print('my edit')", metadata={"tags": ["summary"]}))
    nbformat.write(edited, "notebooks/06_podcast_report.ipynb")
    done = run("--logs", "access.log", *DAY)
    assert stages(done) == ["podcast_count", "podcast_report", "mine"] and "podcast_report: my edit" in done.stderr
    assert 'href="notebook-mine.html"' in Path("reports/2026-06-01/index.html").read_text(encoding="utf-8")
    page = Path("reports/2026-06-01/notebook-mine.html").read_text(encoding="utf-8")
    assert "&lt;b&gt; 2026-06-01" in page and "<script" not in page and "print(" not in page
    assert "workspace = None" in Path("reports/2026-06-01/notebooks/05_podcast_count.ipynb").read_text(encoding="utf-8")
    assert json.loads(command("status", "--json").out)["ok"]


@pytest.mark.parametrize(("code", "cause"), [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(1)", "kernel died")])
def test_a_failed_stage_is_named_with_its_cause_and_notebook(command, code, cause):
    own_notebook("07_mine", code)
    error = run("--only", "mine", *DAY, status=1).stderr
    assert cause in error and Path(re.search("Its notebook: (.*)", error)[1]).is_file()
    assert json.loads(command("status", "--json").out)["last_run"]["status"] == "failed"


@pytest.mark.slow
def test_a_failure_stays_on_the_page_until_its_own_stage_succeeds():
    Path("access.log").write_text(request())
    Path("hits.jsonl").touch()
    inputs, page = (
        ["--hits", "hits.jsonl", "--logs", "access.log", "--rules", "starter", *DAY],
        Path("reports/2026-06-01/index.html"),
    )
    assert "it is empty" in run(*inputs, status=2).stderr
    run(*inputs, "--only", "podcast_report")
    assert "The stage load failed" in page.read_text(encoding="utf-8")
    write("hits.jsonl", day_of_hits())
    run(*inputs, "--only", "load", "--only", "podcast_report")
    assert "The stage load failed" not in page.read_text(encoding="utf-8")


def test_sigterm_ends_a_run_cleanly_and_a_second_run_waits(command):
    own_notebook(
        "07_mine",
        "import pathlib, time",
        "if not (mark := pathlib.Path('began')).exists(): mark.touch(); time.sleep(100)",
    )
    arguments = [*FOOTFALL, "run", "--only", "mine", *DAY]
    first = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True)
    wait_until(Path("began").exists, "the stage to begin")
    kernels = psutil.Process(first.pid).children(recursive=True)
    second = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True)
    assert "Waiting for another process" in second.stderr.readline()
    assert json.loads(command("status", "--json").out)["last_run"]["status"] == "running"
    first.send_signal(signal.SIGTERM)
    assert (first.communicate(timeout=20)[1].strip().count("\n"), first.returncode) == (0, 143)
    assert kernels and not any(kernel.is_running() for kernel in kernels)
    assert "mine: done" in second.communicate(timeout=60)[1]


@pytest.mark.slow
def test_plain_papermill_and_a_misspelt_parameter():
    Path("access.log").write_text(request())
    Path("params.yml").write_text("workspace: .\nlogs: access.log\nrules: starter\ndate: 2026-06-01\n")
    papermill = [
        sys.executable,
        "-m",
        "papermill",
        ROOT / "notebooks/05_podcast_count.ipynb",
        "out.ipynb",
        "-f",
        "params.yml",
    ]
    done = subprocess.run([*papermill, "-p", "timzone", "UTC"], capture_output=True, text=True)
    assert done.returncode and "Did you mean 'timezone'" in done.stderr
    subprocess.run(papermill, check=True)
    assert footfall.open().mart("episode_stats")["unique_downloads"].sum() == 1


@pytest.mark.parametrize(
    ("arguments", "params", "cause"),
    [
        (["--hits", "absent.jsonl"], "", "No such file"),
        (["--timezone", "Europe/Olso"], "", "Did you mean 'Europe/Oslo'"),
        ([], "sessions: {gapp: 30m}", "Did you mean 'gap'"),
        ([], "sessions: {gap: 30}", "with a unit"),
        ([], "timezone: UTC\ntimezone: UTC", "set twice"),
        ([], "- a list", "must hold settings"),
        (["--date", "2026-02-30"], "", "is not a day"),
        (["--from", "2026-06-01"], "", "both ends"),
        (["--only", "lod"], "", "Did you mean 'load'"),
        ([], "", "nothing to run"),
    ],
)
def test_bad_usage_is_a_few_lines_before_any_stage(command, arguments, params, cause):
    Path("params.yml").write_text(params)
    error = command("run", "--params", "params.yml", *arguments, status=2).err
    assert cause in error and error.count("\n") <= 3


def test_the_sample_ignores_the_environment_and_stays_out_of_real_workspaces(command, monkeypatch):
    for name in ("CLICKHOUSE", "POSTGRES"):
        monkeypatch.setenv(f"FOOTFALL_{name}_URL", "not a URL, so that any use of it fails")
    Path("access.log").write_text(request())
    book = footfall.open(
        "demo", demo=True, hits=write("hits.jsonl", day_of_hits()).absolute(), logs="../access.log", rules="starter"
    )
    assert (book.load().messages, book.count_downloads().downloads) == (40, 1)
    command("init", "real", "--rules", "starter")
    assert "real workspace" in command("demo", "real", status=2).err


def test_a_workspace_from_a_later_version_is_refused(command):
    command("status")
    Path("data/workspace.json").write_text('{"format": 99}')
    assert "Upgrade footfall" in command("status", status=2).err
