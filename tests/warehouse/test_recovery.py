"""Kafka, and loads that are killed or lose a shard: a rerun ends in exactly the counts of a clean load."""

import itertools
import json
import logging
from pathlib import Path

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

import footfall
from footfall.warehouse import hit_files, layers
from support import killing
from support.hits import counts, day_of_hits, write

SMALL = {"warehouse.hit_files.BLOCK_BYTES": 40_000, "warehouse.kafka.BATCH_MESSAGES": 40}


def messages(part):
    """80 hits and 2 rejects."""
    return [
        *day_of_hits(count=50, first=100 * part),
        f"broken {part}",
        *day_of_hits(count=30, first=100 * part + 50),
        "{}",
    ]


class Topic:
    """On librdkafka's own broker, which speaks the protocol on loopback."""

    def __init__(self):
        self.producer = Producer({"test.mock.num.brokers": 1, "logger": logging.getLogger("mock")})
        broker = next(iter(self.producer.list_topics(timeout=10).brokers.values()))
        self.brokers = f"{broker.host}:{broker.port}"
        Path("params").mkdir()
        Path("params/footfall.yml").write_text(json.dumps({"kafka": {"brokers": self.brokers, "topic": "hits"}}))

    def send(self, lines):
        for number, line in enumerate(lines):
            self.producer.produce("hits", line, partition=number % 2, timestamp=1_780_000_000_000 + number)
        assert self.producer.flush(10) == 0

    def committed(self):
        consumer = Consumer({"bootstrap.servers": self.brokers, "group.id": "footfall"})
        try:
            return sum(max(p.offset, 0) for p in consumer.committed([TopicPartition("hits", n) for n in (0, 1)], 10))
        finally:
            consumer.close()


@pytest.fixture
def topic(command):
    return Topic()


def assert_whole(command, parts):
    assert counts() == (80 * parts, 2 * parts)
    balance = f"{80 * parts:,} accepted + 0 duplicates + {2 * parts} rejects"
    assert balance in command("check").out
    assert command("sql", "SELECT count() AS n FROM stg.hits_raw_dist").rows == [{"n": str(82 * parts)}]


def test_kafka_is_drained_with_its_delivery_columns(command, layout, topic):
    topic.send(messages(0))
    assert "82 new messages" in command("load").out
    query = """
        SELECT kafka_topic, kafka_partition, kafka_offset, toUnixTimestamp64Milli(kafka_timestamp) AS at
        FROM ods.event_errors_dist ORDER BY at
    """
    assert [tuple(row.values()) for row in command("sql", query).rows] == [
        ("hits", "0", "25", "1780000000050"),
        ("hits", "1", "40", "1780000000081"),
    ]
    assert topic.committed() == 82
    assert "no new hits" in command("load").out
    assert_whole(command, 1)


@pytest.mark.slow
def test_offsets_are_not_committed_before_the_rows_are_in_ods(command, topic, monkeypatch):
    topic.send(messages(0))
    with monkeypatch.context() as patch:
        patch.setattr(layers, "pass_through", lambda *_: exit(137))
        command("load", status=137)
    assert topic.committed() == 0
    command("load")
    assert_whole(command, 1)


@pytest.mark.slow
def test_a_gap_in_the_offsets_warns(command, topic):
    topic.send(messages(0))
    command("load")
    command("sql", "--write", "ALTER TABLE stg.hits_raw_rep DELETE WHERE kafka_offset = 7 SETTINGS mutations_sync = 2")
    assert footfall.open().validate().findings["Delivery: Kafka offsets"].verdict == "warn"


@pytest.mark.slow
def test_a_misspelt_topic_is_named(command, topic):
    topic.send(["x"])
    with pytest.raises(footfall.InputError, match="Did you mean 'hits'"):
        footfall.open(kafka={"topic": "hit"}).load()


@pytest.mark.slow
@pytest.mark.parametrize("source", ["files", "kafka"])
def test_kill_9_at_20_moments(command, layout, source, request):
    parts = itertools.count()
    Path("in").mkdir()
    topic = request.getfixturevalue("topic") if source == "kafka" else None
    arguments = ["load", "--workspace", Path.cwd(), *([] if topic else [Path("in").absolute()])]

    def more():
        part = next(parts)
        topic.send(messages(part)) if topic else write(f"in/{part:02}.jsonl", messages(part))

    killing.kill_repeatedly(arguments, SMALL, more)
    assert killing.finish(killing.start(arguments, SMALL)) == 0
    assert_whole(command, next(parts))


@pytest.mark.parametrize("shard", [0, 1])
def test_a_shard_stopped_partway(command, cluster, monkeypatch, shard):
    monkeypatch.setattr(hit_files, "BLOCK_BYTES", 40_000)
    path, calls, run = write("hits.jsonl", messages(0) + messages(1)), itertools.count(), layers.Warehouse.run

    def failing(self, statement, *more, **values):
        if statement.startswith("INSERT INTO ops.receipt") and next(calls) == 1:
            cluster.stop(shard)
        run(self, statement, *more, **values)

    with monkeypatch.context() as patch:
        patch.setattr(layers.Warehouse, "run", failing)
        assert "ClickHouse" in command("load", path, status=1).err
    cluster.start()
    command("load", path)
    assert_whole(command, 2)
