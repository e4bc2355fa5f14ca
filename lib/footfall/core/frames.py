"""Arrow tables in the types that are ready for analysis."""

from typing import TYPE_CHECKING

import pyarrow as pa

if TYPE_CHECKING:
    import pandas as pd


def with_floats(rows: pa.Table) -> pa.Table:
    columns = [
        # Through text, since Arrow's direct cast makes 3569.7999999999997 of 3569.8.
        column.cast(pa.string()).cast(pa.float64()) if pa.types.is_decimal(column.type) else column
        for column in rows.columns
    ]
    return pa.table(columns, rows.column_names)


def frame_of(rows: pa.Table) -> "pd.DataFrame":
    """Decimals become floats, and days datetime64."""
    return with_floats(rows).to_pandas(date_as_object=False)
