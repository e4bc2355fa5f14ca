"""What a mistake or an interrupt looks like in a notebook."""

import inspect
import queue

import pytest
from jupyter_client.manager import start_new_kernel

import footfall
from footfall.workbook import Workbook
from support.hits import day_of_hits, write
from support.machine import wait_until


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    book = footfall.open(folder, hits=write(folder / "hits.jsonl", day_of_hits()))
    book.load()
    book.sessionise()
    return book


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("book.metrcs", "Did you mean 'metrics'?"),
        ("footfall.opne", "Did you mean 'open'?"),
        ("book.metrics('visitors', peroid='7d')", "takes no 'peroid'. Did you mean 'period'?"),
        ("book.metrics('visitors', where=3)", "In metrics(), `where` cannot be 3."),
        ("book.recent_events('ten')", "`limit` cannot be 'ten'."),
        ("book.mart()", "missing a required argument: 'name'"),
        ("book.mart('sources', counter='one')", "A counter is a whole number"),
        ("footfall.sessionise([], gapp='5m')", "Did you mean 'gap'?"),
        ("footfall.open(book.workspace.root, timzone='UTC')", "Did you mean 'timezone'?"),
        ("book.query('FROM daily_trafic')", "Did you mean 'daily_traffic'?"),
        ("book.query('FROM ods.event_dist')", 'book.sql("SELECT … FROM ods.event_dist")'),
        ("book.query('FROM qqq')", "The tables are: "),
        ("book.query('SELEC 1')", "syntax error"),
        ("book.sql('SELECT * FROM daily_trafic')", "'daily_traffic'? It is a published table: ask with book.query("),
        ("book.sql('SELECT * FROM session_dist')", "Did you mean 'dds.session_dist'?"),
        ("book.sql('SELECT * FROM ods.events')", "Did you mean 'ods.event_dist'?"),
        ("book.sql('DESCRIBE ods.evnt_dist')", "Did you mean 'ods.event_dist'?"),
    ],
)
def test_a_mistake_is_one_message_with_the_way_on(book, code, shown):
    with pytest.raises((footfall.InputError, TypeError, AttributeError)) as raised:
        eval(code)
    (message,) = raised.value._render_traceback_()
    assert shown in message


def test_show_tables_lists_what_can_be_asked(book):
    assert {"ods.event_dist", "dds.session_dist"} < set(book.sql("show tables;")["name"])
    assert list(book.sql("SHOW TABLES LIKE 'ods.event_d%'")["name"]) == ["ods.event_dist"]
    assert list(book.query("SHOW TABLES")["name"]) == book.marts()


@pytest.mark.parametrize("name", [name for name in vars(Workbook) if not name.startswith(("_", "write_"))])
def test_each_call_has_an_example(name):
    assert f".{name}" in inspect.getdoc(getattr(Workbook, name))


@pytest.mark.slow
def test_interrupting_the_kernel_stops_a_query_and_the_next_cell_works(command, layout):
    command("load", write("hits.jsonl", day_of_hits()))
    manager, client = start_new_kernel()
    endless = "SELECT sum(sipHash64(number)) FROM numbers(10000000000000)"

    def run(code):
        return client.execute_interactive(code, timeout=60, output_hook=lambda _: None)["content"]

    try:
        run("import footfall; book = footfall.open(); book.sql('SELECT 1'); book.query('SELECT 1')")
        for code in (
            f"book.sql('{endless}')",
            f"book.sql('SELECT ({endless})')",
            "book.query('SELECT sum(hash(range)) FROM range(10000000000000)')",
        ):
            client.execute(code, stop_on_error=False)
            with pytest.raises(queue.Empty):
                client.get_shell_msg(timeout=1.5)
            manager.interrupt_kernel()
            (shown,) = client.get_shell_msg(timeout=20)["content"]["traceback"]
            assert shown.startswith("Interrupted.")
            assert run("assert book.sql('SELECT count() FROM ods.event_dist').iloc[0, 0] == 40")["status"] == "ok"
        running = "SELECT query FROM system.processes WHERE query LIKE '%sipHash64(' || 'number%'"
        wait_until(lambda: footfall.open().sql(running).empty, "the server to stop")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
