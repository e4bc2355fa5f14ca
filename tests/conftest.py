import csv
import io
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from footfall import cli
from support.cluster import Cluster
from support.released import released, released_original  # noqa: F401 (fixtures)

ROOT = Path(__file__).parent.parent

# Seeded and quick. HYPOTHESIS_EXAMPLES searches for longer.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("HYPOTHESIS_EXAMPLES", 25)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# No test may reach a server that the environment names.
for name in [name for name in os.environ if name.startswith(("FOOTFALL_", "PG"))]:
    del os.environ[name]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever needs the two shards is slow. With `layout`, the embedded warehouse is its quick sample."""
    for item in items:
        layout = item.callspec.params.get("layout") if hasattr(item, "callspec") else None
        if layout == "two shards" or "running_cluster" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.slow)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out, newline="")))


@pytest.fixture
def command(capfd, tmp_path, monkeypatch):
    """Runs a command in this process, in the test's own folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        capfd.readouterr()
        with pytest.raises(SystemExit) as exit:
            cli.execute(list(map(str, arguments)))
        outcome = Outcome(exit.value.code, *capfd.readouterr())
        assert outcome.status == status, outcome.out + outcome.err
        return outcome

    return run


@pytest.fixture(scope="session")
def shared():
    if not (folder := ROOT.resolve().parent / "shared" / "data").is_dir():
        pytest.skip("the outside inputs are absent from ../shared/data")
    return folder


@pytest.fixture(scope="session")
def running_cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.stop()


@pytest.fixture
def cluster(running_cluster, monkeypatch):
    running_cluster.clear()
    monkeypatch.setenv("FOOTFALL_CLICKHOUSE_URL", running_cluster.url())
    return running_cluster


@pytest.fixture(params=["embedded", "two shards"])
def layout(request):
    """The cluster, or None for the embedded warehouse."""
    return request.getfixturevalue("cluster") if request.param == "two shards" else None
