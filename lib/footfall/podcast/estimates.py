"""The words that go with a published table of downloads, whose own columns do not say which days are estimates."""

import pyarrow as pa
import pyarrow.compute as pc

from footfall.core.clock import name_days
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

_COUNTS = {"unique_downloads", "listeners", "lines"}


def estimate_notes(workspace: Workspace, table: str, rows: pa.Table) -> list[str]:
    """About the tenants and days that `rows` of the table have."""
    is_counted_here = "tenant_id" in rows.column_names and table != "podcast_history"
    if not is_counted_here or _COUNTS.isdisjoint(rows.column_names) or not marts.has(workspace, "podcast_days"):
        return []
    shown = rows.group_by(["tenant_id", "date"]).aggregate([])
    added_up = marts.read(workspace, "podcast_method").filter(pc.field("topic") == "estimated")
    late = marts.read(workspace, "podcast_days").filter(pc.field("is_approximate"))
    causes = {
        "are estimates: the log does not say which bytes were served": shown.join(
            added_up, ["tenant_id", "date"], join_type="left semi"
        ),
        "are approximate: some logs of that time are gone or edited": shown.join(late, "date", join_type="left semi"),
    }
    return [
        f"The figures for {name_days(sorted(days['date'].unique().to_pylist()))} {cause}."
        for cause, days in causes.items()
        if len(days)
    ]
