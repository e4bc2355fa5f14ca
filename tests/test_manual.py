"""The manual's commands, recipes and tables, against the product."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from datetime import date
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml
from pydantic import BaseModel

import footfall
from conftest import ROOT
from footfall.core import clock
from footfall.podcast import agents, fetch
from footfall.sample import events, hits, logs
from footfall.warehouse.contract import COLUMNS
from footfall.workbook import Workbook
from footfall.workspace import settings
from support import examples, readers_files
from support.logs import request as log_line

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = Path(sys.executable).parent
STARTER_LISTS = Path(agents.__file__).parent / "starter"
WITH_EXAMPLES = [path.name for path in PAGES if re.search("```(console|pycon)", path.read_text(encoding="utf-8"))]
FILES_ASSUMED = {
    "ga4-start.md": readers_files.ga4_export,
    "exports.md": readers_files.ga4_export,
    "scheduling.md": readers_files.caddy_log,
    "podcast.md": readers_files.caddy_log,
    "podcast-servers.md": readers_files.nginx_log_and_feed,
    "podcast-feeds.md": readers_files.nginx_log_and_feed,
}


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", text)


def defaults(model, prefix=""):
    for name, field in model.model_fields.items():
        section = settings.Kafka if name == "kafka" else field.annotation
        if isinstance(section, type) and issubclass(section, BaseModel):
            yield from defaults(section, f"{name}.")
        else:
            yield prefix + name, None if field.is_required() else field.default


def test_the_settings_table_has_every_setting_and_its_default():
    rows = re.findall(r"(?m)^\| `([a-z_.]+)` \| (?:`(.*?)` )?\|", page("settings.md"))
    documented = {name: yaml.safe_load(default.replace(r"\|", "|")) for name, default in rows}
    assert documented == dict(defaults(settings.Settings)) | {"workspace": "."}


def test_the_template_is_valid_with_every_line_switched_on(tmp_path):
    text = (ROOT / "params/template.yml").read_text(encoding="utf-8")
    (tmp_path / "all.yml").write_text(re.sub(r"(?m)^# ( *[a-z_]+:)", r"\1", text), encoding="utf-8")
    assert settings.read_settings(tmp_path / "all.yml").kafka.topic == "hits"


def test_the_table_of_a_hit_is_the_contract():
    rows = re.findall(r"(?m)^\| ([\w, ]+) \| `([\w(')]+)` \|$", page("warehouse.md"))
    assert [(name, kind) for names, kind in rows for name in names.split(", ")] == list(COLUMNS.items())


def test_the_api_page_names_every_method():
    assert set(re.findall(r"`book\.(\w+)", page("api.md"))) == {name for name in vars(Workbook) if name[0] != "_"}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
        assert (path.parent / (target or path.name)).is_file(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", (path.parent / (target or path.name)).read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], anchor


def test_the_readme_links_every_page():
    assert set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES[0].read_text(encoding="utf-8"))) == {
        path.name for path in PAGES if path.parent.name == "docs"
    }


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    subprocess.run([PROGRAMS / "footfall", "demo"], cwd=folder, check=True)
    return folder / "footfall-demo"


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in WITH_EXAMPLES if name != "podcast-start.md"])
def test_a_page_shows_what_its_examples_print(name, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page(name)
    if name in FILES_ASSUMED:
        FILES_ASSUMED[name]()
    if "footfall-demo" in text:
        shutil.copytree(request.getfixturevalue("demo"), "footfall-demo", symlinks=True)
    if name == "servers.md":
        request.getfixturevalue("cluster")
    examples.follow(text)


@pytest.mark.slow
def test_from_nginx_to_a_shows_page(tmp_path, monkeypatch):
    """The reader's feed and the lists of apps are served from loopback."""
    monkeypatch.chdir(tmp_path)
    readers_files.nginx_log_and_feed()
    shutil.copytree(STARTER_LISTS, "lists")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        text, url = page("podcast-start.md"), f"http://127.0.0.1:{server.server_port}"
        for theirs, ours in {
            "logs: /var/log/nginx/access.log": "logs: ../access.log",
            "  feeds: https://pod.example.com/feed.xml": f"  feeds: {url}/fjellprat.xml\n  rules_url: {url}/lists",
        }.items():
            assert theirs in text
            text = text.replace(theirs, ours)
        threading.Thread(target=server.serve_forever).start()
        try:
            examples.follow(text)
        finally:
            server.shutdown()
    shown = (tmp_path / "show/reports/podcast/default/index.html").read_text(encoding="utf-8")
    assert re.search("<h1[^>]*>Fjellprat", shown) and logs.TITLES[0] in shown


@pytest.mark.slow
def test_the_commands_and_the_python_that_show_no_output_run(command, monkeypatch):
    day = date(2026, 6, 14)
    for folder in ("hits", "events", "params"):
        Path(folder).mkdir()
    hits.write_hits(Path(f"hits/{day}.jsonl"), day, 200)
    events.write_events(Path("events/a.parquet"), day, 1, 500, 50)
    Path("export.csv").write_text("WatchID,ClientID,UTCEventTime,Title\n1,7,14/06/2026 09:00,Дом\n", encoding="cp1251")
    Path("podcast_access.log").write_text("".join(logs.day_of_logs(day, 50)))
    Path("params/footfall.yml").write_text("logs: podcast_access.log")
    # The download has its own test, on loopback.
    monkeypatch.setattr(fetch, "fetch_rules", lambda workspace: str(shutil.copytree(STARTER_LISTS, workspace.rules)))
    pages = [
        ROOT / "README.md",
        *(
            ROOT / "docs" / f"{name}.md"
            for name in ("inputs", "warehouse", "servers", "sessions", "podcast", "scheduling")
        ),
    ]
    command("load", "hits/", "--timezone", "Europe/Oslo")
    command("podcast", "--rules", "starter")
    text = "".join(block for path in pages for block in blocks(path.read_text(encoding="utf-8"), "sh"))
    commands = [shlex.split(line, comments=True)[1:] for line in text.splitlines() if line.startswith("footfall ")]
    assert len(commands) > 15
    for arguments in commands:
        command(*arguments)
    assert footfall.open().mart("daily_traffic").equals(footfall.open("site").mart("daily_traffic"))
    exec("".join(blocks(page("reports.md"), "python")), {})
    assert "Prices include VAT." in Path(f"reports/{day}/index.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_cron_and_papermill_recipes(command, tmp_path):
    command("init", ".", "--rules", "starter")
    with Path("params/footfall.yml").open("a") as file:
        file.write("logs: access.log\n")
    yesterday = clock.now() - clock.DAY
    Path("access.log").write_text(log_line(yesterday) + log_line(clock.now()))
    report = Path(f"reports/{yesterday.date()}/podcast/show.html")
    for line in blocks(page("scheduling.md"), "crontab")[0].splitlines():
        job = line.split(maxsplit=5)[5].replace("/opt/footfall/bin", str(PROGRAMS)).replace("/srv/site", str(tmp_path))
        subprocess.run(
            ["/bin/sh", "-c", job], env={"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)}, cwd="/", check=True
        )
    by_cron = report.read_bytes()
    report.unlink()
    Path("params/footfall.yml").write_text("logs: access.log\nrules: starter\n")  # with no word of the workspace
    environment = os.environ | {"PATH": f"{PROGRAMS}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-c", blocks(page("scheduling.md"), "bash")[0]], env=environment, check=True)
    assert report.read_bytes() == by_cron
