"""A page is its host and path, but the host is shown only where it tells pages apart."""

import pyarrow.compute as pc

from footfall.workspace import marts
from footfall.workspace.folder import Workspace


def counters_with_hosts(workspace: Workspace) -> list[int]:
    """Those that have had pages on several hosts. All days count, so that a page has one name in every period."""
    if not marts.has(workspace, "pages"):
        return []
    if "host" not in (pages := marts.read(workspace, "pages", columns=["counter_id", "host"])).column_names:
        return []
    hosts = pages.filter(pc.field("host") != "").group_by("counter_id").aggregate([("host", "count_distinct")])
    return sorted(hosts.filter(pc.field("host_count_distinct") > 1)["counter_id"].to_pylist())
