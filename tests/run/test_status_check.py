"""`footfall status --check`."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

import footfall
from footfall.core import clock
from footfall.run.record import RunRecord
from footfall.workspace import marts
from support.logs import counted, request


def ran(days_behind=1, ending="ok", stage="ok"):
    book = counted([request(clock.now() - days_behind * clock.DAY)])
    record = RunRecord(book.workspace, book.days, is_whole=True)
    record.stage("podcast_count", status=stage, detail="the disk is full")
    if ending:
        record.end(ending)
    return book


def test_a_fresh_workspace_passes(command):
    ran()
    assert command("status", "--check").err == ""


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ({"days_behind": 2}, "The input podcast is stale"),
        ({"ending": "failed"}, "failed."),
        ({"ending": "stopped"}, "was stopped"),
        ({"ending": None}, "was killed"),
        ({"stage": "failed"}, "The stage podcast_count failed: the disk is full"),
    ],
)
def test_what_is_wrong_is_said(command, how, said):
    ran(**how)
    assert said in command("status", "--check", status=1).err
    assert said in json.loads(command("status", "--json").out)["problems"][0]


def test_no_run_and_no_data(command):
    error = command("status", "--check", status=1).err
    assert "no run yet" in error and "There is no data" in error


def test_an_input_that_gave_nothing_and_a_failed_check(command):
    ran()
    Path("params").mkdir()
    Path("params/footfall.yml").write_text("events: events")
    check = {"date": [clock.now().date()], "checked_at": [clock.now()], "check": ["Delivery"], "status": ["fail"]}
    marts.publish(footfall.open().workspace, "checks", pa.table(check))
    error = command("status", "--check", status=1).err
    assert "The input events has no day with data" in error and "The check “Delivery” failed" in error


def test_a_schedule_that_has_stopped(command, monkeypatch):
    book, earlier = ran(), clock.now() - 3 * clock.DAY
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: earlier)
        RunRecord(book.workspace, book.days, is_whole=True).end("ok")
    assert "No run has started since" in command("status", "--check", status=1).err


def test_a_day_with_lines_and_no_download_is_not_stale(command):
    earlier, yesterday = (clock.now() - days * clock.DAY for days in (5, 1))
    book = counted([request(earlier), request(yesterday, path="/feed.xml")])
    RunRecord(book.workspace, book.days, is_whole=True).end("ok")
    assert command("status", "--check").err == ""


def test_a_failure_stands_until_its_own_stage_succeeds(command):
    book = ran(stage="failed")
    other = RunRecord(book.workspace, book.days, is_whole=True)
    other.stage("load", status="ok", detail=""), other.end("ok")
    assert "The stage podcast_count failed" in command("status", "--check", status=1).err
    ran()
    assert command("status", "--check").err == ""


@pytest.mark.parametrize(
    ("notebook", "text", "said"),
    [
        (None, "", "The stage podcast_count failed"),
        ("07_mine.ipynb", "<<<<<<< HEAD", "The stage mine failed"),
        ("06_podcast_report.ipynb", '{"cells": []}', "would write no page"),
    ],
)
def test_a_run_that_cannot_start_is_on_record(command, notebook, text, said):
    ran()
    Path("notebooks").mkdir()
    Path("today.log").write_text(request(clock.now()))
    if notebook:
        Path("notebooks", notebook).write_text(text)
    command("run", "--rules", "starter", "--logs", "today.log" if notebook else "gone.log", status=2)
    assert said in command("status", "--check", status=1).err
