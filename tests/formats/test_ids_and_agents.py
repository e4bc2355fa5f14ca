import hashlib

import pyarrow as pa
import pytest

from footfall.core import engine
from footfall.core.errors import InputError
from footfall.formats.agents import clients_of
from footfall.formats.ids import ids_of
from footfall.web.people import read_links


def test_numbers_stay_and_text_is_hashed_as_the_manual_says():
    texts = ["anna", "007", "1.5", "-1", "18446744073709551616", "1e3", "blåbær"]
    hashes = [int.from_bytes(hashlib.md5(text.encode()).digest()[8:], "little") for text in texts]
    assert ids_of(texts).to_pylist() == hashes
    assert ids_of([None, " ", " 7 ", "18446744073709551615"]).to_pylist() == [0, 0, 7, 2**64 - 1]


def test_event_ids_keep_the_order_within_a_second():
    rows = pa.table({"at_us": [1_780_000_000_000_000 + us for us in (0, 1, 1, 500, 999_999)], "text": list("edcba")})
    ids = engine.evaluate("SELECT event_id(at_us, text), event_id(make_timestamp(at_us), text) FROM rows", rows)
    assert ids[0] == ids[1]
    assert [id >> 44 for id in ids[0].to_pylist()] == [0, 1, 1, 500, 999_999]
    assert len(ids[0].unique()) == 5


def test_agents_give_browser_system_and_device():
    agents = [
        "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:128.0) Gecko/20100101 Firefox/128.0",
        "Mozilla/5.0 (Linux; Android 10; CUBOT X30) AppleWebKit/537.36 Chrome/120.0.0.0 Mobile Safari/537.36",
        "Mozilla/5.0 (compatible; Yahoo! Slurp; http://help.yahoo.com/help/us/ysearch/slurp)",
        None,
    ]
    clients = clients_of(pa.chunked_array([agents]))
    assert clients["Browser"].to_pylist() == ["Firefox", "Chrome Mobile", "Yahoo! Slurp (bot)", None]
    assert clients["OperatingSystemRoot"].to_pylist() == ["Windows", "Android", None, None]
    assert clients["DeviceCategory"].to_pylist() == ["1", "2", None, None]


@pytest.mark.slow
def test_the_identity_map_takes_the_sources_own_ids(tmp_path):
    path = tmp_path / "people.csv"
    path.write_text("user_id,cookie\nann,fa-12\nbo,42.0\n")
    assert read_links(path, "utf-8")["client_id"].to_pylist() == [ids_of(["fa-12"])[0].as_py(), 42]
    path.write_text("user_id,cookie\nann,1.23457E+18\n")
    with pytest.raises(InputError, match="spreadsheet"):
        read_links(path, "utf-8")
