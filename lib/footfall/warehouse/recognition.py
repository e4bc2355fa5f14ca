"""Which format a file of hits is in, and the options that it is read with."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import pyarrow.parquet as pq

from footfall.core.errors import InputError
from footfall.formats import column_map
from footfall.formats.catalogue import Formats
from footfall.inputs import file_names, json_rows, lines, parquet, tables
from footfall.inputs.content import Content
from footfall.inputs.lines import LINE_LIMIT_BYTES
from footfall.inputs.memory import Options
from footfall.warehouse.contract import COLUMNS
from footfall.workspace.folder import Workspace


class Recogniser:
    def __init__(self, workspace: Workspace, formats: Formats) -> None:
        self._workspace, self._formats = workspace, formats
        self._mapped = [format for format in formats.by_name.values() if format.needs]
        fields = {field for format in self._mapped for field in format.fields}
        column_map.check_fields(fields, workspace.settings.columns)

    def options_for(self, content: Content, settings: Options) -> Options | None:
        encoding = settings.get("encoding", "utf-8")
        conversion = {"zone": settings.get("zone", "UTC"), "date_order": settings.get("date_order", "")}
        if is_parquet(content):
            with self.parquet(content) as file:
                return self._of_columns(content, file.schema_arrow.names, settings) | conversion
        opening = content.opening if encoding == "utf-8" else content.opening.decode(encoding, "replace").encode()
        lines.require_newlines(content.path, opening, b"}\r{")  # a table may have such endings
        as_text = {"encoding": encoding} | conversion
        if (format := self._formats.of_text(opening)) and format.headerless_columns:
            return {"format": format.name, "shape": "headerless"} | as_text
        head = content.open().read(LINE_LIMIT_BYTES).decode(encoding, "replace").removeprefix("\ufeff")
        has_objects = re.search(r"(?m)^[ \t]*\{", head) and not self._formats.knows_lines(opening)
        keys = json_rows.first_keys(head) if has_objects or json_rows.is_array(head) else []
        if json_rows.is_array(head):
            return self._of_columns(content, keys, settings, is_json=True) | {"shape": "json array"} | as_text
        if format := self._formats.of_columns(keys):
            return {"format": format.name, "shape": "json lines"} | as_text
        suffix = file_names.suffix_of(content.path)
        is_json = suffix in file_names.JSON_LINES or b'{"' in opening[:100].lstrip().partition(b"\n")[0]
        layout = None if is_json else self.layout(content, settings)
        is_table = suffix in file_names.DELIMITED and not self._formats.of_text(opening)
        if layout and (is_table or self._formats.of_columns(layout.columns)):
            return self._of_columns(content, layout.columns, settings) | as_text
        if format := self._formats.of_text(opening) or self._formats.of_lines(content):
            return {"format": format.name, "encoding": encoding} | (conversion if format.query().strip() else {})
        if keys:
            return self._of_columns(content, keys, settings, is_json=True) | {"shape": "json lines"} | as_text
        if layout and (mapped := self._of_map(content, layout.columns, settings, is_json=False)):
            return mapped | as_text
        if is_json and content.is_small and b"\n" not in opening and not is_whole(opening):
            return None  # its writer is still at the first line
        raise self._formats.refusal(content, "Is it UTF-16? Then give --encoding utf-16." * (b"\0" in opening[:100]))

    def layout(self, content: Content, options: Options) -> tables.Layout | None:
        """None for what is no table and is not named like one, such as an image."""
        declared = [
            name
            for format in self._formats.by_name.values()
            for name in format.says("has columns").replace(" or ", ",").split(",")
            if name
        ]
        usual = re.findall(r"\w+", " ".join(names for format in self._mapped for names in format.fields.values()))
        expected = [*COLUMNS, *declared, *usual, *column_map_in(options).values()]
        try:
            return tables.layout_of(content.path, expected, options.get("encoding", "utf-8"))
        except InputError:
            if file_names.suffix_of(content.path) in file_names.DELIMITED:
                raise
            return None

    def _of_columns(self, content: Content, names: list[str], settings: Options, is_json: bool = False) -> Options:
        if format := self._formats.of_columns(names):
            return {"format": format.name}
        if mapped := self._of_map(content, names, settings, is_json):
            return mapped
        known = [format for format in self._formats.by_name.values() if format.says("has columns")]
        nearly = [format.lacks(names) for format in known if format.lacks(names) != format.lacks([])]
        fewest: list[str] = min(nearly, key=len, default=[])
        lack = f"It has no {' column, and no '.join(fewest)} column. " if fewest else ""
        raise self._formats.refusal(
            content,
            f"{lack}Its columns are: {', '.join(name[:40] for name in names[:60])}. "
            "To read it as a table of events, give --column visitor=COLUMN --column time=COLUMN.",
        )

    def _of_map(self, content: Content, names: list[str], settings: Options, is_json: bool) -> Options | None:
        """A format with a column map fits many a table, so it is tried after every other."""
        given = column_map_in(settings)
        for format in self._mapped:
            if column_map.is_likely(format, given, names):
                column_map.places_in(content.path, format, given, names, is_json)  # refuses before anything is stored
                return {"format": format.name, "columns": settings.get("columns", "{}")}
        return None

    @contextmanager
    def parquet(self, content: Content) -> Iterator[pq.ParquetFile]:
        with ExitStack() as stack:
            path = content.path
            if content.codec:  # Parquet is read from its end
                path = stack.enter_context(self._workspace.scratch("hits")) / "unpacked.parquet"
                with path.open("wb") as copy:
                    shutil.copyfileobj(content.open(), copy)
            yield stack.enter_context(parquet.open_parquet(path, content.path))


def column_map_in(options: Options) -> dict[str, str]:
    return json.loads(options.get("columns", "{}"))


def is_parquet(content: Content) -> bool:
    return content.opening.startswith((parquet.MAGIC, parquet.ENCRYPTED_MAGIC))


def is_whole(line: bytes) -> bool:
    """Is a last line with no newline complete? One past the limit is a reject however it ends."""
    try:
        if line.removeprefix(lines.BOM).strip() and len(line) <= LINE_LIMIT_BYTES:
            json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
