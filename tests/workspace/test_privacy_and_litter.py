"""Addresses are the owner's alone, and nothing stays in the temporary folder, however a process ends."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from support.hits import counts, day_of_hits, write
from support.logs import request
from support.machine import wait_until

# Dies at the last moment before the embedded warehouse reads the hits that were handed to it.
KILLED_LOAD = """
import chdb.state.sqlitelike, os, sys
from footfall import cli

query = chdb.state.sqlitelike.Connection.query

def query_or_die(self, text, *arguments, **options):
    if "INSERT INTO stg." in str(text):
        os.kill(os.getpid(), 9)
    return query(self, text, *arguments, **options)

chdb.state.sqlitelike.Connection.query = query_or_die
cli.execute(sys.argv[1:])
"""


def open_to_others(root):
    """The files that another user can reach and read."""
    for path in Path(root).iterdir():
        if path.is_dir() and path.stat().st_mode & 0o011:
            yield from open_to_others(path)
        elif path.is_file() and path.stat().st_mode & 0o044:
            yield path


def test_others_can_read_the_published_tables_but_no_address(command):
    before = os.umask(0o022)
    try:
        Path("access.log").write_text(request())
        command("load", write("hits.jsonl", day_of_hits(IPAddress="192.0.2.44")))
        command("podcast", "access.log", "--rules", "starter")
    finally:
        os.umask(before)
    places = {path.parts[1] for path in open_to_others("data")}
    assert "marts" in places and places.isdisjoint({"warehouse", "podcast", "scratch"})


def test_a_backup_restored_without_its_modes_is_closed_again(command):
    command("load", write("hits.jsonl", day_of_hits()))
    Path("data/warehouse").chmod(0o755)
    command("sql", "SELECT 1")
    assert Path("data/warehouse").stat().st_mode & 0o077 == 0


def test_a_killed_load_leaves_nothing(command, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    load = ["load", write("hits.jsonl", day_of_hits()), "--workspace", "R&D {0} [1]"]
    killed = subprocess.run([sys.executable, "-c", KILLED_LOAD, *load], env=os.environ | {"TMPDIR": str(temporary)})
    assert (killed.returncode, list(temporary.iterdir())) == (-9, [])
    command(*load)
    assert counts("R&D {0} [1]") == (40, 0)


@pytest.mark.slow
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_run_leaves_no_sockets_config_or_sample(command, tmp_path, is_killed):
    (temporary := tmp_path / "temporary").mkdir()
    source = """
        import footfall, ipykernel, pathlib, time
        footfall.begin({"demo": True})
        footfall.open().sql("SELECT 1")
        pathlib.Path("sockets").write_text(ipykernel.get_connection_file())
        while not pathlib.Path("go").exists(): time.sleep(0.02)
    """
    Path("notebooks").mkdir()
    nbformat.write(new_notebook(cells=[new_code_cell(source)]), "notebooks/07_mine.ipynb")
    run = subprocess.Popen(
        [sys.executable, "-m", "footfall", "run", "--only", "mine"],
        env=os.environ | {"TMPDIR": str(temporary)},
        start_new_session=True,
    )
    wait_until(lambda: Path("sockets").exists() and Path("sockets").read_text(), "the notebook")
    sockets = Path(Path("sockets").read_text()).parent
    assert sockets.exists() and any(temporary.iterdir())
    if is_killed:
        # A kernel notices by itself that its parent has gone, but only where orphans pass to process 1.
        kernels = [child for child in psutil.Process(run.pid).children() if "ipykernel_launcher" in child.cmdline()]
        os.killpg(run.pid, signal.SIGKILL)
        for kernel in kernels:
            kernel.kill()
    Path("go").touch()
    run.wait(60)
    wait_until(lambda: not sockets.exists() and not any(temporary.iterdir()), "the folders to go", seconds=10)
