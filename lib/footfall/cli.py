"""The commands. Each imports its part of the library when called, so that none pays for another's engines."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from footfall.core.errors import FootfallError, InputError, explain
from footfall.core.messages import say

if TYPE_CHECKING:
    from footfall.workspace.folder import Workspace

app = typer.Typer(
    help="Daily figures from web hits, event files and podcast logs.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
rules_app = typer.Typer(help="The lists that name podcast apps and bots.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(rules_app, name="rules")


def _text(help: str, metavar: str, *flags: str) -> Any:
    return Option(*flags, help=help, metavar=metavar)


Folder = Annotated[Path | None, _text("The workspace; by default the current folder.", "DIR", "--workspace")]
Params = Annotated[Path | None, _text("Settings; by default the workspace's params/footfall.yml.", "FILE")]
Zone = Annotated[str | None, _text("An IANA zone, which the workspace remembers. At first, UTC.", "ZONE")]
Rules = Annotated[str | None, _text("A folder of OPAWG's lists, or 'starter'.", "DIR")]
Encoding = Annotated[str | None, _text("Of tables that are not UTF-8, such as cp1251.", "NAME")]
DateOrder = Annotated[str | None, _text("Settles dates such as 01/02/2026.", "dmy|mdy")]
When = Annotated[str | None, _text("2026-06-14, 2026-W24, 2026-06, 2026, A..B, 30d or all.", "P")]
Where = Annotated[list[str] | None, _text("Also DIM!=VALUE. A value may end in *. Repeatable.", "DIM=VALUE")]
ReportedDay = Annotated[str | None, _text("The reported day, which is the default period and ends 30d.", "DAY")]
Columns = Annotated[list[str] | None, _text("A column of a table of events. Repeatable.", "FIELD=COLUMN", "--column")]


def _column_map(pairs: list[str] | None) -> dict[str, str]:
    columns: dict[str, str] = {}
    for field, sign, column in (pair.partition("=") for pair in pairs or []):
        if not sign or field.strip() in columns:
            raise InputError(f"Give --column {field} once, as FIELD=COLUMN. An example is --column visitor=user_id.")
        columns[field.strip()] = column.strip()
    return columns


def _absolute(paths: list[str] | None) -> list[Path]:
    return [Path(path).expanduser().absolute() for path in paths or []]


def _open(root: Path | None, params: Path | None, rules: str | None = None, **settings: Any) -> "Workspace":
    from footfall.workspace.folder import Workspace
    from footfall.workspace.settings import STARTER

    return Workspace.open(
        root, params, rules=rules if rules in (None, STARTER) else _absolute([str(rules)])[0], **settings
    )


def _open_to_read(root: Path | None, params: Path | None, **settings: Any) -> "Workspace":
    from footfall.workspace.folder import Workspace
    from footfall.workspace.settings import read_settings

    return Workspace.to_read(read_settings(params, workspace=root, **settings))


@app.command()
def demo(folder: Annotated[Path, Argument(metavar="[DIR]")] = Path("footfall-demo")) -> None:
    """Generate six weeks of sample input, run every notebook, and print the report's path."""
    from footfall.run import runner
    from footfall.sample.demo import open_demo

    print(runner.run(open_demo(folder)))


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")], rules: Rules = None, timezone: Zone = None) -> None:
    """Make a workspace with params and notebooks to edit. Fetches the OPAWG lists unless --rules is given."""
    from footfall.run import scaffold

    print(scaffold.initialise(_open(folder, None, rules, timezone=timezone)))


@app.command()
def run(
    workspace: Folder = None,
    params: Params = None,
    date: Annotated[str | None, _text("The day to report; by default yesterday.", "DAY")] = None,
    first: Annotated[str | None, _text("With --to, report each day of a range.", "DAY", "--from")] = None,
    last: Annotated[str | None, _text("The range's last day.", "DAY", "--to")] = None,
    only: Annotated[list[str] | None, _text("Run just this stage. Repeatable.", "STAGE")] = None,
    hits: Annotated[list[str] | None, _text("Hits: a file, folder or glob. Repeatable.", "PATH")] = None,
    events: Annotated[list[str] | None, _text("Event files, likewise.", "PATH")] = None,
    logs: Annotated[list[str] | None, _text("Access logs, likewise.", "PATH")] = None,
    rules: Rules = None,
    timezone: Zone = None,
    columns: Columns = None,
) -> None:
    """Take in what is new, run the notebooks, and print the report's path."""
    from footfall.run import runner

    inputs: dict[str, Any] = {"hits": _absolute(hits), "events": _absolute(events), "logs": _absolute(logs)}
    inputs["columns"] = _column_map(columns)
    opened = _open(workspace, params, rules, timezone=timezone, date=date, date_from=first, date_to=last, **inputs)
    if opened.settings.demo:
        from footfall.sample.demo import open_demo

        opened = open_demo(**opened.settings.parameters())
    if page := runner.run(opened, only or [], params):
        print(page)


@app.command()
def load(
    files: Annotated[list[str] | None, Argument(metavar="[FILE]...", help="By default, the settings' sources.")] = None,
    workspace: Folder = None,
    params: Params = None,
    timezone: Zone = None,
    replace_day: Annotated[str | None, _text("Rebuild this day from the files.", "DAY")] = None,
    allow_fewer: Annotated[bool, Option("--allow-fewer", help="Let --replace-day remove stored events.")] = False,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    columns: Columns = None,
) -> None:
    """Load hits into the warehouse."""
    given: dict[str, Any] = {
        "hits": _absolute(files),
        "encoding": encoding,
        "date_order": date_order,
        "columns": _column_map(columns),
        "date": replace_day,
    }
    opened = _open(workspace, params, timezone=timezone, **given)
    if replace_day:
        from footfall.metrics.web_refresh import refresh
        from footfall.warehouse.replay import replace

        print(replace(opened, opened.reported_days()[0], allow_fewer))
        say(str(refresh(opened)))
    else:
        from footfall.warehouse.load import load_hits

        print(load_hits(opened, from_kafka=not files))


@app.command()
def forget(
    file: Annotated[str | None, _text("A file of hits or events, by its path or its name.", "NAME")] = None,
    visitor: Annotated[str | None, _text("A visitor, by the id that the source used.", "ID")] = None,
    workspace: Folder = None,
    params: Params = None,
) -> None:
    """Erase a visitor, or take back what a file gave. Sessions and marts follow."""
    from footfall.run.forget import forget

    print(forget(_open(workspace, params), file, visitor))


@app.command()
def check(
    workspace: Folder = None,
    params: Params = None,
    everything: Annotated[bool, Option("--all", help="Check all history, not the last seven load days.")] = False,
) -> None:
    """Validate the warehouse's layers and print the table of checks."""
    from footfall.web.validate import validate

    results = validate(_open(workspace, params), everything)
    print(results)
    results.raise_if_failed()


@app.command()
def sql(
    query: str,
    workspace: Folder = None,
    params: Params = None,
    write: Annotated[bool, Option("--write", help="Allow a statement that changes something.")] = False,
) -> None:
    """Query the warehouse. Prints CSV with a header, unless on a terminal."""
    from footfall.core.output import print_rows
    from footfall.warehouse.adhoc import stream

    print_rows(stream(_open_to_read(workspace, params), query, write=write))


@app.command()
def ddl(
    workspace: Folder = None,
    params: Params = None,
    replicated: Annotated[bool, Option("--replicated", help="Use ON CLUSTER and Replicated engines.")] = False,
) -> None:
    """Print the statements that create the warehouse's tables."""
    from footfall.warehouse import schema
    from footfall.workspace.settings import read_settings

    settings = read_settings(params, workspace=workspace).warehouse
    print(
        *(f"{statement};\n" for statement in schema.ddl(settings.cluster, replicated or settings.replicated)), sep="\n"
    )


@app.command()
def sessionise(
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Parquet, CSV, TSV or JSON Lines.")],
    out: Annotated[Path, _text("One .parquet or .csv file, or else a folder of Parquet files.", "PATH")],
    visitor: Annotated[str | None, _text("By default, the one column with a usual name.", "COL")] = None,
    time: Annotated[str | None, _text("Likewise.", "COL")] = None,
    campaign: Annotated[str | None, _text("Likewise, for --split campaign.", "COL")] = None,
    gap: Annotated[str, _text("A longer silence ends a session.", "DURATION")] = "30m",
    timezone: Annotated[str, _text("For midnight, and for times with no zone.", "ZONE")] = "UTC",
    split: Annotated[list[str] | None, _text("Also cut here. Repeatable.", "midnight|campaign")] = None,
    sessions: Annotated[Path | None, _text("Also write one row per session here.", "FILE")] = None,
    encoding: Encoding = None,
    date_order: DateOrder = None,
) -> None:
    """Add session_id to event files. Needs no workspace."""
    from footfall.sessions.files import sessionise_files
    from footfall.sessions.keys import Columns
    from footfall.sessions.rule import Rule

    columns = Columns(visitor, time, campaign, encoding or "utf-8", date_order)
    say(str(sessionise_files(inputs, out, Rule.of(gap, timezone, split or ()), columns, sessions)))


@app.command()
def podcast(
    logs: Annotated[list[str] | None, Argument(metavar="[LOG]...", help="By default, the `logs` setting.")] = None,
    workspace: Folder = None,
    params: Params = None,
    rules: Rules = None,
    timezone: Zone = None,
    window: Annotated[str | None, _text("The workspace keeps to its first.", "rolling|calendar_day")] = None,
    recount: Annotated[bool, Option("--recount", help="Count again each day whose logs are all there.")] = False,
) -> None:
    """Read what is new in the access logs and update the download statistics."""
    from footfall.podcast.count import count_downloads

    opened = _open(workspace, params, rules, timezone=timezone, logs=_absolute(logs), podcast={"window": window})
    print(count_downloads(opened, recount))


@app.command()
def prune(
    logs: Annotated[list[str] | None, Argument(metavar="[LOG]...", help="By default, the `logs` setting.")] = None,
    workspace: Folder = None,
    params: Params = None,
    delete: Annotated[bool, Option("--delete", help="Delete the archives that were read whole.")] = False,
) -> None:
    """List access logs that are past their 90 days. Deletes only with --delete."""
    from footfall.podcast.retention import prune_logs

    print(*prune_logs(_open(workspace, params, logs=_absolute(logs)), delete), sep="\n")


@app.command()
def metrics(
    names: Annotated[list[str], Argument(metavar="METRIC...", help="Such as visitors, revenue or downloads.")],
    by: Annotated[list[str] | None, _text("A row for each value of this. Repeatable.", "DIM")] = None,
    period: When = None,
    where: Where = None,
    compare: Annotated[str | None, _text("Add an earlier period's figures.", "previous|year")] = None,
    model: Annotated[str, _text("session, first_touch or last_non_direct.", "M")] = "session",
    conversion: Annotated[str, _text("An event, a path or goal:ID.", "STEP")] = "purchase",
    date: ReportedDay = None,
    workspace: Folder = None,
    params: Params = None,
) -> None:
    """Print any figures for a period and segment, as CSV unless on a terminal."""
    from footfall.core.output import print_rows
    from footfall.metrics.ask import ask
    from footfall.workspace.marts import day_shown

    opened = _open_to_read(workspace, params, date=date)
    answer = ask(opened, day_shown(opened), names, by, period, where, compare, model, conversion)
    print_rows([answer.rows])
    currency = f", in {answer.currency}" if answer.currency else ""
    say("\n".join([f"For {answer.period}{currency}.", *answer.notes]))


@app.command()
def report(
    out: Annotated[Path, _text("The page to write, such as june.html.", "FILE")],
    period: When = None,
    where: Where = None,
    date: ReportedDay = None,
    workspace: Folder = None,
    params: Params = None,
) -> None:
    """Write one page for any period and segment, and print its path."""
    from footfall.report.scope import Scope
    from footfall.run.report import write_report
    from footfall.workspace.marts import day_shown

    opened = _open_to_read(workspace, params, date=date)
    print(write_report(opened, Scope.of(opened, day_shown(opened), period, where), out.absolute(), params))


@app.command()
def export(
    table: str,
    workspace: Folder = None,
    params: Params = None,
    tenant: Annotated[str | None, _text("Only this podcast tenant's rows.", "NAME")] = None,
) -> None:
    """Print a published table as CSV, such as episode_stats or daily_traffic."""
    from footfall.core.output import write_csv
    from footfall.podcast.estimates import estimate_notes
    from footfall.workspace import marts

    opened = _open_to_read(workspace, params)
    rows = marts.by_tenant(marts.read(opened, table), tenant)
    write_csv([rows])
    for note in estimate_notes(opened, table, rows):
        say(note)


@app.command()
def status(
    workspace: Folder = None,
    params: Params = None,
    as_json: Annotated[bool, Option("--json", help="For monitoring.")] = False,
    check: Annotated[bool, Option("--check", help="Exit with 1 if something is wrong or stale.")] = False,
) -> None:
    """Show what is loaded, how fresh it is, and how the last run ended."""
    from footfall.run.status import describe, status_of

    found = status_of(_open_to_read(workspace, params))
    print(describe(found, as_json))
    if check and found["problems"]:
        raise FootfallError("\n".join(found["problems"]))


@rules_app.command()
def fetch(workspace: Folder = None, params: Params = None) -> None:
    """Download the OPAWG lists into the workspace. A failed download leaves the old ones."""
    from footfall.podcast.fetch import fetch_rules

    print(fetch_rules(_open(workspace, params)))


def _terminate(number: int, _frame: object) -> None:
    say(f"Stopped by {signal.Signals(number).name}. Nothing is lost: the next run takes over.")
    raise SystemExit(128 + number)


def execute(arguments: list[str]) -> None:
    """Run a command, and exit with its status."""
    try:
        app(arguments, prog_name="footfall")
    except Exception as error:
        if not (expected := explain(error)):
            raise
        say(f"Error: {expected}")
        sys.exit(expected.exit_code)


class _WithoutPandas:
    """Arrow imports pandas wherever it is installed, which takes a third of a small run."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def main() -> None:
    if sys.argv[1:2] in (["sessionise"], ["podcast"]):
        sys.meta_path.insert(0, _WithoutPandas())
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # With JupyterLab installed, papermill would spend a second on this grammar of IRIs, which no notebook needs.
    sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, _terminate)
    execute(sys.argv[1:])
