"""SQL that judges and parses a raw message.

ClickHouse's JSON functions forgive too much: 30 February becomes 2 March, and 70000 as UInt16 becomes 0. So a message
is first matched against a pattern that admits only what each type can hold. RE2 does that in one pass over the text,
and one `JSONExtract` into a tuple then reads all the fields.
"""

import re
from collections.abc import Iterable

from footfall.core.engine import sql
from footfall.inputs.lines import LINE_LIMIT_BYTES
from footfall.warehouse.contract import COLUMNS, KEY_FIELDS

_YEAR = r"(?:197[1-9]|19[89]\d|20\d\d|210[0-5])"  # whole years within DateTime's range
_LEAP_YEAR = r"(?:19(?:7[26]|8[048]|9[26])|20(?:[02468][048]|[13579][26])|2104)"
_MONTH_AND_DAY = r"(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_DATE = rf"(?:{_YEAR}-{_MONTH_AND_DAY}|{_LEAP_YEAR}-02-29)"
_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)?"


def literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _at_most(limit: int) -> str:
    digits = str(limit)
    lower = [
        rf"{digits[:place]}[0-{int(digit) - 1}]\d{{{len(digits) - place - 1}}}"
        for place, digit in enumerate(digits)
        if digit != "0"
    ]
    return "(?:" + "|".join([rf"\d{{1,{len(digits) - 1}}}", *lower, digits]) + ")"


def _value(kind: str) -> str:
    """What JSON a type accepts. Numbers may be in quotes."""
    if kind.startswith("Array("):
        item = _value(kind[6:-1])
        return rf"\[\s*(?:{item}\s*(?:,\s*{item}\s*)*)?\]"
    if integer := re.fullmatch(r"(U?)Int(\d+)", kind):
        bits = int(integer[2])
        number = (
            _at_most(2**bits - 1) if integer[1] else f"(?:{_at_most(2 ** (bits - 1) - 1)}|-{_at_most(2 ** (bits - 1))})"
        )
        # 1920.0 is a whole number, but a longer id that was once a float has lost digits.
        exact = r"\d{1,15}" if bits == 64 else number
        return rf'(?:{number}|{exact}\.0+|"{number}")'
    if kind == "Float64":
        number = r"-?\d{1,15}(?:\.\d+)?(?:[eE](?:-\d\d?|\+?0?\d))?"  # money, which is summed as decimals
        return f'(?:{number}|"{number}")'
    return {"Date": f'"{_DATE}"', "DateTime('UTC')": f'"{_DATE}[T ]{_CLOCK}"'}.get(kind, r'"(?:[^"\\]|\\.)*"')


def _plain_value(kind: str) -> str:
    """The usual spellings among those that `_value` accepts."""
    if kind.startswith("Array("):
        item = _plain_value(kind[6:-1])
        item = f'(?:{item}|"{item}")' if "Int" in kind else item  # as a format's lists come
        return rf"\[(?:{item}(?:, ?{item})*)?\]"
    if integer := re.fullmatch(r"(U?)Int(\d+)", kind):
        if kind in ("UInt32", "UInt64"):  # ids fill their range
            return _at_most(2 ** int(integer[2]) - 1)
        digits = rf"\d{{1,{len(str(2 ** (int(integer[2]) - 1))) - 1}}}"
        return digits if integer[1] else f"-?{digits}"
    return _value(kind)


def _member(name: str) -> str:
    if name == "Sign":  # there are no corrections in this format, so a cancellation must never count as an event
        return r'"Sign"\s*:\s*(?:1(?:\.0+)?|"1")'
    value = _value(COLUMNS[name])
    return rf'"{name}"\s*:\s*' + (value if name in KEY_FIELDS else f"(?:{value}|null)")


def _fits(name: str) -> str:
    pattern = _member(name) + r"\s*[,}]"
    return f"match(raw, {literal(pattern)})"


def _array(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


_PLAIN_MEMBERS = [f'"[^"]*": ?{1 if name == "Sign" else _plain_value(kind)}' for name, kind in COLUMNS.items()]
_NAMES = _array(map(literal, COLUMNS))
# A number too large for the JSON parser is a bad field, not broken JSON. This stands in a small one for it.
_TAMED = r"replaceRegexpAll(raw, '([:,\\[]\\s*-?)(?:\\d{19,}|[\\d.]+[eE]\\+?\\d{3,})', '\\11')"
_HEAD = f"(length(raw) <= {LINE_LIMIT_BYTES} AND JSONType({_TAMED}) = 'Object')"

IS_VALID = sql(
    "warehouse/is_valid",
    limit=LINE_LIMIT_BYTES,
    names=_NAMES,
    plain=literal(rf"^\{{{', ?'.join(_PLAIN_MEMBERS)}\}}$"),
    pattern=literal(r"^\s*\{(?:\s*(?:" + "|".join(map(_member, COLUMNS)) + r")\s*,?)*\}\s*$"),
)
ERROR_CLASS = f"""multiIf(
    NOT {_HEAD}, 'not_an_object',
    arraySort(JSONExtractKeys({_TAMED})) != arraySort({_NAMES}), 'keyset_mismatch',
    NOT ({" AND ".join(map(_fits, KEY_FIELDS))}), 'key_field_unparsed',
    'field_unparsed'
)"""
# Names the fault without quoting any value, since a value may be an address.
FAULT = sql("warehouse/fault", limit=LINE_LIMIT_BYTES, names=_NAMES, tamed=_TAMED, fits=_array(map(_fits, COLUMNS)))


_READS = {
    # OrZero, because ClickHouse may evaluate a function before it has filtered the rejects out.
    "Date": "toDateOrZero({})",
    "DateTime('UTC')": "parseDateTimeBestEffortOrZero({}, 'UTC')",
}
_TUPLE = ", ".join(f"{name} {'String' if kind.startswith(('Date', 'Low')) else kind}" for name, kind in COLUMNS.items())
# For a valid `raw`: what a subquery selects to parse it, and the select list that reads every column from that.
PARSE = f"JSONExtract(raw, {literal(f'Tuple({_TUPLE})')}) AS hit"
FIELDS = ", ".join(f"{_READS.get(kind, '{}').format(f'hit.{name}')} AS {name}" for name, kind in COLUMNS.items())


def key_fields(names: Iterable[str]) -> str:
    """A select list of a few numbers and days, found in a valid `raw` without parsing it. It has no nested objects."""
    found = {name: literal(rf'"{name}"\s*:\s*"?([\d-]*)') for name in names}
    return ", ".join(f"to{COLUMNS[name]}OrZero(extract(raw, {pattern})) AS {name}" for name, pattern in found.items())
