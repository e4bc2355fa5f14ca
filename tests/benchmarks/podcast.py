"""footfall podcast against DuckDB's bare parse and GoAccess, and the cost of an hour as history grows."""

import gzip
import os
import shutil
import sys
from datetime import date, timedelta
from itertools import islice
from pathlib import Path

from footfall.sample.logs import day_of_logs
from harness import FOOTFALL, REPEATS, main, python, show, timed

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.log_formats import HEADERS, WRITERS, from_caddy

RULES = ["--rules", os.environ.get("RULES", "starter")]
PARSE = """
import duckdb, sys
duckdb.sql(f'''SELECT max(COLUMNS(*)) FROM (
    SELECT ts, size, status, request.client_ip, request.uri, request.method, request.headers."User-Agent"[1],
        resp_headers."Content-Range"[1], resp_headers."Content-Length"[1]
    FROM read_ndjson('{sys.argv[1]}', columns = {{
        ts: 'DOUBLE', size: 'BIGINT', status: 'INT',
        request: 'STRUCT(client_ip TEXT, uri TEXT, method TEXT, headers STRUCT("User-Agent" TEXT[]))',
        resp_headers: 'STRUCT("Content-Range" TEXT[], "Content-Length" TEXT[])'
    }}))''').fetchall()
"""
LINES_PER_PLAY = 3.0


def days(count):
    return [date(2026, 6, 1) + timedelta(offset) for offset in range(count)]


def log(folder, lines):
    """Four weeks."""
    if not (path := folder / f"caddy-{lines}.log").exists():
        with path.open("w") as file:
            every = (line for day in days(40) for line in day_of_logs(day, round(lines / 28 / LINES_PER_PLAY), 2))
            file.writelines(islice(every, lines))
    return path


def ours(folder, path, repeats=REPEATS):
    workspace = folder / "workspace"
    return timed(
        [*FOOTFALL, "podcast", path, *RULES, "--workspace", workspace], lambda: shutil.rmtree(workspace, True), repeats
    )


def against_parse(folder, lines=2_000_000):
    path = log(folder, lines)
    print(f"{lines:,} lines, {path.stat().st_size / 1e9:.2f} GB")
    parse, whole = show("DuckDB, parsing alone", timed(python(PARSE, path))), ours(folder, path)
    return show("footfall podcast", whole, f"{whole.seconds / parse.seconds:.2f}x the parse")


def first_run(folder):
    whole, small = against_parse(folder, 5_000_000), log(folder, 500_000)
    part = ours(folder, small)
    show("footfall podcast, 500,000 lines", part, f"ten times the lines: {whole.seconds / part.seconds:.1f}x the time")
    if shutil.which("goaccess"):
        rival = timed(
            ["goaccess", small, "--log-format=CADDY", "--no-progress", "-o", folder / "goaccess.json"], repeats=1
        )
        show("GoAccess, 500,000 lines", rival, f"footfall is {rival.seconds / part.seconds:.1f}x faster")


def formats(folder):
    """The same requests in each format. LOG_LINES says how many."""
    lines = int(os.environ.get("LOG_LINES", 5_000_000))
    paths = {name: folder / f"{name}-{lines}.log" for name in ("nginx", "combined", "cloudfront", "s3")}
    original = log(folder, lines)
    for name, path in paths.items():
        if not path.exists():
            with original.open() as source, path.open("w") as file:
                file.write(HEADERS.get(name, ""))
                file.writelines(WRITERS[name](from_caddy(line, number)) for number, line in enumerate(source))
    timings = {name: ours(folder, path) for name, path in ({"caddy": original} | paths).items()}
    for name, timing in timings.items():
        share = timing.cpu_seconds / timings["caddy"].cpu_seconds
        show(f"{name}, {lines:,} lines", timing, f"{timing.cpu_seconds:.2f} s of CPU, {share:.2f}x Caddy's")
    if shutil.which("goaccess"):
        options = ["--log-format=COMBINED", "--no-progress", "-o", folder / "goaccess.json"]
        rival = timed(["goaccess", paths["combined"], *options], repeats=1)
        ratio = rival.seconds / timings["combined"].seconds
        show("GoAccess, combined", rival, f"{rival.cpu_seconds:.2f} s of CPU; footfall is {ratio:.1f}x faster")


def hourly(folder):
    logs, history, workspace = folder / "archives", folder / "history", folder / "workspace"
    for old in (logs, history):
        shutil.rmtree(old, ignore_errors=True)
    logs.mkdir()
    *past, today = days(91)
    for day in past:
        (logs / f"access-{day}T23-59-59.000.log.gz").write_bytes(
            gzip.compress("".join(day_of_logs(day, 17_000)).encode(), 1)
        )
    lines = day_of_logs(today, 17_000)
    noon, hour = len(lines) // 2, len(lines) // 24
    (logs / "access.log").write_text("".join(lines[:noon]))
    show("90 days of 50,000 lines", timed([*FOOTFALL, "podcast", logs, *RULES, "--workspace", history], repeats=1))
    (logs / "access.log").write_text("".join(lines[: noon + hour]))
    (folder / "hour.log").write_text("".join(lines[noon : noon + hour]))
    alone = show("an hour alone", ours(folder, folder / "hour.log"))
    restore = lambda: (shutil.rmtree(workspace, True), shutil.copytree(history, workspace))  # noqa: E731
    added = timed([*FOOTFALL, "podcast", logs, *RULES, "--workspace", workspace], restore)
    show("an hour on 90 days", added, f"{added.seconds / alone.seconds:.2f}x the hour alone")


def many_files(folder):
    whole, logs = log(folder, 2_000_000), folder / "small-logs"
    if not logs.exists():
        logs.mkdir()
        with whole.open() as file:
            for number in range(20_000):
                (logs / f"{number:05}.log").write_text("".join(islice(file, 100)))
    for label, path in {"2 M lines in one file": whole, "in 20,000 files": logs}.items():
        show(label, ours(folder, path))
        show(
            "  the next run, with nothing new",
            timed([*FOOTFALL, "podcast", path, *RULES, "--workspace", folder / "workspace"]),
        )


if __name__ == "__main__":
    main(
        __doc__, against_parse=against_parse, first_run=first_run, formats=formats, hourly=hourly, many_files=many_files
    )
