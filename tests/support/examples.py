"""Follows a page of the manual as its reader would, and compares what is printed with what the page shows.

A `console` block holds commands, each after `$ `, and their output. A `pycon` block is a doctest. In both, `...` stands
for any text. `$ cat FILE` of a file that is not there yet is how a page gives its reader a file, so it is written.
"""

import doctest
import os
import re
import subprocess
import sys
from contextlib import redirect_stderr
from pathlib import Path

HOME = "/home/you"
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
# What depends on the machine's speed or on today's date: a stage's seconds, running counts, and the age of a log.
UNSTABLE = re.compile(r"(?m) \([\d.]+ s\)$|^[A-Z][a-z ]+: [\d,]+( of [\d,]+)? [a-z]+\n|^.* ended over 90 days ago.*\n")


def commands_of(block):
    return re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block)


def printed_by(command, shown, home):
    if command.startswith("cd "):
        os.chdir(command.removeprefix("cd "))
        return ""
    if command.startswith("cat ") and not (file := Path(command.removeprefix("cat "))).exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(shown, encoding="utf-8")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1", "LC_ALL": "", "LC_COLLATE": "C"}
    ended = subprocess.run(["bash", "-c", f"exec 2>&1; {command}"], env=environment, capture_output=True, text=True)
    assert bool(ended.returncode) == ("Error: " in shown), f"{command}\n{ended.stdout}"
    return ended.stdout.replace(str(home), HOME)


class _Stdout:
    """Whatever stands for stdout at the time, so that a doctest sees notes as a notebook does."""

    def __getattr__(self, name):
        return getattr(sys.stdout, name)


def follow(text):
    """Runs the page's examples in order, from the current folder."""
    home, names = Path.cwd(), {}
    examples = re.findall(r"(?s)```(console|pycon)\n(.*?)```", text)
    assert examples
    for language, block in examples:
        if language == "console":
            for command, shown in commands_of(block):
                wanted, printed = (UNSTABLE.sub("", output) for output in (shown, printed_by(command, shown, home)))
                assert doctest.OutputChecker().check_output(wanted, printed, LOOSELY), f"{command}\n{printed}"
        else:
            test, report = doctest.DocTestParser().get_doctest(block, names, "the page", None, 0), []
            with redirect_stderr(_Stdout()):
                doctest.DocTestRunner(verbose=False, optionflags=LOOSELY).run(
                    test, out=report.append, clear_globs=False
                )
            assert not report, "".join(report)
            names = test.globs
