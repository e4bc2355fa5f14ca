"""The section with the checks on a period's hits."""

from footfall.metrics import quality
from footfall.report.charts import Chart
from footfall.report.plots import Column
from footfall.report.topics import Topic


class Checks(Topic):
    name, title = "quality", "Data quality"

    def _table(self) -> Chart:
        checks = quality.checks(self.workspace, self.period)
        columns = [Column(heading, "text") for heading in ("Check", "Status", "Expected", "Actual")]
        return Chart("table", "Checks", columns, [(one.check, one.status, one.expected, one.actual) for one in checks])

    CHARTS = {"checks": _table}
