"""What is particular to servers: the replicated DDL, credentials, and where rows travel."""

import random
import re
from datetime import date

import pytest

import footfall
from footfall.sessions.rule import Rule
from footfall.warehouse import connection, schema
from footfall.warehouse.cluster import require
from footfall.web.meaning import meaning_of
from footfall.web.sessions import rebuild
from support.cluster import PASSWORD, Cluster
from support.hits import day_of_hits, visit, write
from support.servers import tls_proxy

DELIVERY = (
    "`kafka_topic` LowCardinality(String), `kafka_partition` UInt64, `kafka_offset` UInt64, "
    "`kafka_timestamp` Nullable(DateTime64(3, 'UTC')), `consumer_host` LowCardinality(String), "
    "`_load_ts` DateTime64(3, 'UTC') )"
)
PATH = "'/clickhouse/tables/{shard}/%s/%s_rep', '{replica}'"
CLAUSES = {
    "stg.hits_raw_rep": [
        f"( `raw` String, {DELIVERY}",
        f"ENGINE = ReplicatedMergeTree({PATH % ('stg', 'hits_raw')}) PARTITION BY toDate(_load_ts)",
        "ORDER BY (kafka_partition, kafka_offset) TTL toDateTime(_load_ts, 'UTC') + toIntervalDay(3)",
        "ttl_only_drop_parts = 1",
    ],
    "ods.event_rep": [
        "( `WatchID` UInt64, `VisitID` UInt64, `ClientID` UInt64, `CounterID` UInt32, `EventDate` Date, "
        "`UTCEventTime` DateTime('UTC'),",
        "`ecommerce` String, `_load_ts` DateTime64(3, 'UTC') )",
        f"ENGINE = ReplicatedReplacingMergeTree({PATH % ('ods', 'event')}, _load_ts) PARTITION BY EventDate "
        "ORDER BY (CounterID, EventDate, intHash32(ClientID), WatchID) SAMPLE BY intHash32(ClientID) SETTINGS",
    ],
    "ods.event_errors_rep": [
        f"( `raw` String, `error_class` LowCardinality(String), {DELIVERY}",
        f"ENGINE = ReplicatedMergeTree({PATH % ('ods', 'event_errors')}) PARTITION BY toDate(_load_ts)",
        "ORDER BY (error_class, kafka_partition, kafka_offset) TTL toDateTime(_load_ts, 'UTC') + toIntervalMonth(1)",
        "ttl_only_drop_parts = 1",
    ],
    "stg.hits_raw_dist": ["Distributed('clickstream_cluster', 'stg', 'hits_raw_rep', cityHash64(raw))"],
    "ods.event_dist": ["Distributed('clickstream_cluster', 'ods', 'event_rep', cityHash64(ClientID))"],
    "ods.event_errors_dist": ["Distributed('clickstream_cluster', 'ods', 'event_errors_rep', cityHash64(raw))"],
}


@pytest.mark.slow
def test_a_real_engine_parses_and_creates_the_replicated_ddl(command, tmp_path):
    statements = [statement for statement in command("ddl", "--replicated").out.split(";") if statement.strip()]
    nodes = Cluster(tmp_path, "<zookeeper><implementation>testkeeper</implementation></zookeeper>")
    nodes.start()
    try:
        for statement in statements:
            assert " ON CLUSTER clickstream_cluster" in statement
            assert "CreateQuery" in str(nodes.run(0, f"EXPLAIN AST {statement}"))
            nodes.run(0, statement.replace(" ON CLUSTER clickstream_cluster", ""))  # these nodes have no DDL queue
        for table, clauses in CLAUSES.items():
            created = re.sub(r"(\s|\\n)+", " ", nodes.run(0, f"SHOW CREATE TABLE {table}").replace("\\'", "'"))
            assert [clause for clause in clauses if clause not in created] == []
        assert nodes.run(0, "SELECT count() FROM system.columns WHERE table = 'event_rep'") == 48
    finally:
        nodes.stop()


def test_sessions_are_built_where_the_events_lie(command, cluster):
    draw = random.Random(1)
    pages = (f"/{draw.randbytes(3000).hex('/', 4)}" for _ in range(2000))  # in short parts, which are not masked
    hits = [visit(n % 10 + 1, "2026-06-01T20:00:00", n, page) for n, page in enumerate(pages)]
    book = footfall.open(hits=write("hits.jsonl", hits))
    book.load()
    sent = "SELECT sum(value) FROM system.events WHERE event = 'NetworkSendBytes'"
    with connection.connect(book.workspace, is_writer=True) as warehouse:
        require(warehouse, schema.SESSIONS)
        before = cluster.run(1, sent)
        rebuild(
            warehouse,
            Rule.of(),
            meaning_of(book.settings.web),
            date(2026, 6, 1),
            date(2026, 6, 1),
            before_swap=print,
        )
    stored = cluster.run(1, "SELECT sum(length(arrayStringConcat(event_paths))) FROM dds.session_rep")
    assert cluster.run(1, sent) - before < stored / 8
    assert cluster.run(1, "SELECT count() = (SELECT uniqExact(ClientID) FROM ods.event_rep) FROM dds.session_rep")


def test_a_wrong_password_and_a_dead_server_are_named_without_the_password(command, cluster, monkeypatch):
    path = write("hits.jsonl", day_of_hits())
    for url, cause in [
        (cluster.url(password="wrong" + PASSWORD), "Authentication failed"),
        (cluster.url().split(",")[0], "has 2 shards, but"),
        (f"clickhouse://writer:{PASSWORD}@127.0.0.1", "is not like"),
    ]:
        monkeypatch.setenv("FOOTFALL_CLICKHOUSE_URL", url)
        error = command("load", path, "--workspace", cause, status=1 if "Auth" in cause else 2).err
        assert cause in error and "s3cr3t" not in error
    monkeypatch.setenv("FOOTFALL_CLICKHOUSE_URL", cluster.url())
    cluster.stop(0)
    error = command("load", path, status=1).err
    assert "does not answer" in error and "s3cr3t" not in error


def test_https_needs_a_certificate_that_it_can_trust(command, cluster, monkeypatch, tmp_path):
    with tls_proxy(tmp_path, cluster.http[0]) as (port, certificate):
        first, second = cluster.url().split(",")
        secure = first.replace("http:", "https:").replace(str(cluster.http[0]), str(port))
        monkeypatch.setenv("FOOTFALL_CLICKHOUSE_URL", f"{secure},{second}")
        assert "certificate verify failed" in command("load", write("hits.jsonl", day_of_hits()), status=1).err
        monkeypatch.setenv("FOOTFALL_CLICKHOUSE_URL", f"{secure}?ca_cert={certificate},{second}")
        assert "40 accepted" in command("load", "hits.jsonl").out


def test_a_workspace_refuses_another_warehouse_unless_told(command, cluster, monkeypatch):
    command("load", write("hits.jsonl", day_of_hits()))
    monkeypatch.delenv("FOOTFALL_CLICKHOUSE_URL")
    assert "warehouse.switch" in command("load", "hits.jsonl", status=2).err
    assert footfall.open(hits="hits.jsonl", warehouse={"switch": True}).load().messages == 40
