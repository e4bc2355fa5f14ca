"""What a reader sees at the top of a notebook, and which variables become settings."""

from datetime import date
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

import footfall
from conftest import ROOT
from footfall.run.plan import Step, parameters_for, plan_of
from support.logs import counted, request

pytestmark = pytest.mark.usefixtures("command")
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def begin(*cells):
    """As a kernel that has run these cells."""
    variables = {"In": ["", *cells, "book = footfall.begin(globals())"]}
    for cell in cells:
        exec(cell, variables)
    return footfall.begin(variables)


def injected(**values):
    return "# Parameters\n" + "".join(f"{name} = {value!r}\n" for name, value in values.items())


@pytest.fixture
def site(command):
    command("init", "site", "--rules", "starter")
    counted([request("2026-06-01 10:00"), request("2026-06-03 10:00")], "site")
    return Path("site").resolve()


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_each_notebook_first_says_that_it_shows_the_sample(path):
    cells = nbformat.read(path, 4).cells
    first = next(output for cell in cells for output in cell.get("outputs", ()))
    assert first.text.startswith("THIS IS THE SAMPLE") and "Reported day: 2026-" in first.text


@pytest.mark.parametrize("folder", ["site", "site/notebooks", "site/notebooks/drafts"])
def test_inside_a_workspace_its_own_data_is_shown_and_named(site, folder, monkeypatch, capfd):
    Path(folder).mkdir(exist_ok=True)
    monkeypatch.chdir(folder)
    assert begin("workspace = None").workspace.root == footfall.open().workspace.root == site
    assert capfd.readouterr().out.splitlines() == [
        f"Workspace: {site} (days in UTC)",
        "Days with podcast logs: 2026-06-01, 2026-06-03",
        "Reported day: 2026-06-03, since yesterday has no data. Set `date` for another.",
    ]


@pytest.mark.parametrize("named", ["None", "'.'"])
def test_inside_a_workspace_the_sample_can_be_asked_for(site, named, monkeypatch, capfd):
    monkeypatch.setattr("footfall.sample.demo._generate", lambda folder: folder.mkdir())
    monkeypatch.chdir(site / "notebooks")
    assert begin(f"workspace = {named}\ndemo = True").workspace.root != site
    assert capfd.readouterr().out.startswith("THIS IS THE SAMPLE")


def test_a_day_with_no_data_says_so(site, capfd):
    begin("workspace = 'site'\ndate = '2026-06-02'")
    assert "Reported day: 2026-06-02, for which there is no data" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([], "parameters cell has not been run"),
        (["date = '2026-06-01'"], "parameters cell has not been run"),
        (["worksapce = 'site'"], "Did you mean 'workspace'"),
        (["workspace = None\nWorkspace = 'site'"], "Did you mean 'workspace'"),
        (["workspace = 'site'\ndtae = '2026-06-01'"], "Did you mean 'date'"),
        (["workspace = 'site'\ntime_zone = 'UTC'"], "Did you mean 'timezone'"),
        (["workspace = 'site'\nsession = {'gap': '5m'}"], "Did you mean 'sessions'"),
        (["workspace = 'site'\nlog = 'access.log'"], "Did you mean 'logs'"),
        (["workspace = None", injected(workspace="site", zone="UTC")], "Unknown parameter 'zone'"),
        (["workspace = None", injected(workspace="site", sessions="5m")], "Setting `sessions`"),
        (["workspace = 'stie'\ndate = '2026-06-01'"], "No such workspace.*Did you mean 'site'"),
        (["workspace = 'site/params'"], "is not a workspace"),
        (["workspace = '.'"], "is not a workspace"),
    ],
)
def test_a_mistake_in_the_parameters_is_an_error_and_creates_nothing(site, cells, message):
    before = set(Path().rglob("*"))
    with pytest.raises(footfall.InputError, match=message):
        begin(*cells)
    assert set(Path().rglob("*")) == before


def test_a_users_own_variables_are_no_settings(site, capfd):
    own = "sessions = 120\nevents = ['purchase']\nevent = 'purchase'\nrate = 0.5\ndate2 = '2026-06-02'\ncolumns = ['a']"
    later = "date = '2026-06-03'\ntimezone = 'Asia/Tokyo'\nlogs = 'x.log'\nweb = {'a': 1}"
    book = begin(f"workspace = 'site'\ndate = '2026-06-01'\n{own}", later)
    assert (book.day, book.workspace.zone, book.settings.events, book.settings.logs) == (
        date(2026, 6, 1),
        "UTC",
        [],
        [],
    )
    assert "not as settings: sessions, events, event, rate, date2, columns." in capfd.readouterr().out


def test_any_setting_can_be_typed_computed_or_injected(site):
    cell = "from pathlib import Path\nworkspace = Path('si' + 'te')\nsessions = {}\nsessions['gap'] = '5m'\ntop = 3"
    cell += "\ndate = '2026-06-03'"
    book = begin(cell, injected(date_from="2026-06-01", date_to="2026-06-02", top=5), "from datetime import date")
    assert (book.settings.sessions.gap, book.days) == ("5m", [date(2026, 6, 1), date(2026, 6, 2)])


def test_a_kernel_that_keeps_no_history_as_under_nbval(site):
    assert footfall.begin({"In": [""], "Out": {}, "workspace": "site"}).workspace.root == site
    with pytest.raises(footfall.InputError, match="has not been run"):
        footfall.begin({"In": [""], "Out": {}})


def test_the_day_holds_when_more_data_arrives(site):
    book = begin("workspace = 'site'")
    counted([request("2026-06-05 10:00")], "site")
    assert (book.days, footfall.open("site").day) == ([date(2026, 6, 3)], date(2026, 6, 5))


def saved(path, cell):
    nbformat.write(new_notebook(cells=[new_code_cell(cell, metadata={"tags": ["parameters"]})]), path)
    return path


@pytest.mark.parametrize(
    "left",
    ["sessions = {'gap': '5m'}", "date = '2026-06-03'", "hits = 'old.jsonl'", "timezone = 'Asia/Tokyo'", "demo = True"]
    + ["workspace = '../other'", "web = dict(sample=0.5)", "period = '2026-05'"],
)
def test_a_runs_settings_hold_and_it_says_where_a_cell_differs(site, left, capfd):
    cell = f"workspace = '.'\npodcast = {{'window': 'rolling'}}\n{left}".removeprefix(
        "workspace = '.'\n" * left.startswith("workspace")
    )
    notebook = saved(site / "notebooks/06_podcast_report.ipynb", cell)
    workspace = footfall.open(site, date_from="2026-06-01", date_to="2026-06-02").workspace
    capfd.readouterr()
    plan_of(workspace)
    assert capfd.readouterr().err.startswith(f"06_podcast_report.ipynb sets `{left.split()[0]}` in its parameters cell")
    given = parameters_for(workspace, Step(notebook))
    assert begin(cell, injected(**given)).settings == workspace.settings
    assert [given[name] for name in ("period", "where", "out")] == [None] * 3


def test_a_run_leaves_a_notebooks_own_parameters_alone(site):
    notebook = saved(site / "notebooks/07_mine.ipynb", "workspace = date = None\nsessions = 120\nperiod = '7d'")
    workspace = footfall.open(site, sessions={"gap": "10m"}, date="2026-06-01").workspace
    given = parameters_for(workspace, Step(notebook))
    assert given.keys().isdisjoint({"sessions", "period"}) and given["date"] == "2026-06-01"
    assert begin("workspace = None\nsessions = 120", injected(**given)).settings.sessions.gap == "10m"


def test_hits_left_in_a_cell_are_named_when_there_is_nothing_to_run(command):
    Path("notebooks").mkdir()
    saved("notebooks/01_load.ipynb", "workspace = '.'\nhits = 'hits.jsonl'")
    assert "01_load.ipynb sets `hits`" in command("run", status=2).err


@pytest.mark.parametrize("reading", [["status"], ["export", "episode_stats"], ["metrics", "downloads"], ["sql", "1"]])
def test_reading_creates_no_folder(site, command, reading):
    assert "Did you mean 'site'" in command(*reading, "--workspace", "sitte", status=2).err
    with pytest.raises(footfall.InputError, match="No such workspace"):
        footfall.open("sitte", date="2026-06-01")
    assert not Path("sitte").exists()


@pytest.mark.parametrize(("after", "logs"), [("podcast_count", "there.log"), ((), "access.log")])
def test_an_input_does_not_make_a_workspace_of_a_misspelt_folder(after, logs):
    there = Path("there.log").absolute()
    there.write_text(request())
    with pytest.raises(footfall.InputError):
        footfall.begin({"workspace": "stie", "logs": str(there) if logs == there.name else logs}, after=after)
    assert not Path("stie").exists()


def test_ones_own_log_is_not_counted_into_the_sample(monkeypatch):
    monkeypatch.setattr("footfall.sample.demo._generate", lambda folder: folder.mkdir())
    begin("workspace = 'mine'\ndemo = True")
    for cell in ("workspace = 'mine'\ndemo = False", "workspace = None\ndemo = True"):
        with pytest.raises(footfall.InputError, match="mixed with the sample"):
            begin(f"{cell}\nlogs = 'own.log'")
    assert not Path("data").exists()


def test_a_zone_in_the_cell_does_not_relabel_the_figures(site, capfd):
    book = begin(f"workspace = '{site}'\ntimezone = 'Asia/Tokyo'")
    assert "(days in UTC). Asia/Tokyo applies only once" in capfd.readouterr().out
    assert "Days are in UTC" in book.write_podcast_report().read_text(encoding="utf-8")


def test_a_misspelt_folder_and_a_date_under_an_if_are_settings(site):
    book = begin(f"workspace = '{site}'\nlogs = 'acess_log'\nif True:\n    date = '2026-06-01'")
    assert book.day == date(2026, 6, 1) and str(book.settings.logs[0]).endswith("acess_log")


def test_a_notebook_reports_a_day_of_its_own_input(site):
    Path("events.csv").write_text("visitor,time\nada,2026-05-20 09:00\n")
    footfall.open(site, events=Path("events.csv").absolute()).sessionise()
    days = [footfall.begin({"workspace": str(site)}, after=stage).day for stage in ("validate", "podcast_count")]
    assert days == [date(2026, 5, 20), date(2026, 6, 3)]


def test_publishing_before_any_cell_has_added_anything_is_refused(site):
    book = footfall.open(site)
    page = book.write_podcast_report()
    before = page.read_bytes()
    with pytest.raises(footfall.InputError, match="would be empty"):
        book.pages("podcast").publish()
    assert page.read_bytes() == before


@pytest.mark.parametrize("call", ["sessionise", "validate", "load"])
def test_a_refused_web_stage_leaves_a_podcasts_run_as_it_was(site, call):
    Path("notes.txt").write_text("These are no hits.\n")
    with pytest.raises(footfall.InputError):
        getattr(footfall.open(site, **{"hits": Path("notes.txt").absolute()} if call == "load" else {}), call)()
    assert [step.name for step in plan_of(footfall.open(site).workspace)] == ["podcast_report"]
