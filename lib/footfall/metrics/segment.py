"""A segment: the conditions that rows must meet."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

from footfall.core.errors import InputError

VALUES_LIMIT = 10_000
Where = Mapping[str, Any] | str | Iterable[str] | None


@dataclass(frozen=True)
class Condition:
    """A dimension has one of the values, or with `is_negated` none of them. A value that ends in `*` is a prefix."""

    dimension: str
    values: tuple[str, ...]
    is_negated: bool = False
    is_literal: bool = False  # for a value from the data, which may itself end in `*`

    @property
    def exact(self) -> list[str]:
        return [value for value in self.values if self.is_literal or not value.endswith("*")]

    @property
    def prefixes(self) -> list[str]:
        return [value[:-1] for value in self.values if value.endswith("*") and not self.is_literal]

    def __str__(self) -> str:
        return f"{self.dimension}{'!=' if self.is_negated else '='}{' or '.join(self.values)}"


@dataclass(frozen=True)
class Segment:
    """All its conditions hold."""

    conditions: tuple[Condition, ...] = ()

    @classmethod
    def of(cls, *wheres: "Where | Segment") -> Self:
        """From `{"device": "phone", "country!=": ["NO", "SE"]}`, or from texts such as `device=phone`."""
        conditions: list[Condition] = []
        for where in wheres:
            if isinstance(where, Segment):
                conditions += where.conditions
                continue
            values: dict[tuple[str, bool], dict[str, None]] = {}
            for dimension, is_negated, value in _terms(where):
                values.setdefault((dimension.strip().lower(), is_negated), {})[_as_text(value)] = None
            conditions += [Condition(name, tuple(some), is_negated) for (name, is_negated), some in values.items()]
        if sum(len(condition.values) for condition in conditions) > VALUES_LIMIT:
            raise InputError(f"A segment may have up to {VALUES_LIMIT:,} values.")
        return cls(tuple(conditions))

    def __iter__(self) -> Iterator[Condition]:
        return iter(self.conditions)

    def __bool__(self) -> bool:
        return bool(self.conditions)

    def __str__(self) -> str:
        return ", ".join(map(str, self.conditions))

    @property
    def dimensions(self) -> list[str]:
        return [condition.dimension for condition in self.conditions]

    def only_value(self, dimension: str) -> str | None:
        """The one value that the segment allows a dimension, if there is just one."""
        for condition in self.conditions:
            if condition.dimension == dimension and not condition.is_negated and len(condition.values) == 1:
                return next(iter(condition.exact), None)
        return None


def _terms(where: Where) -> Iterator[tuple[str, bool, Any]]:
    if isinstance(where, Mapping):
        for key, given in where.items():
            values = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
            if not values or any(value is None for value in values):
                raise InputError(f"The segment gives no value for {key!r}. An unknown one is written ''.")
            yield from ((str(key).rstrip(" !="), "!" in str(key), value) for value in values)
        return
    for text in [where] if isinstance(where, str) else where or ():
        if not (term := re.fullmatch(r"(?s)([\w ]+)(!?)=(.*)", str(text))):
            raise InputError(f"{text!r} is no segment. Write it like device=phone, or page!=/blog/*.")
        yield term[1], bool(term[2]), term[3]


def _as_text(value: Any) -> str:
    value = value.item() if hasattr(value, "item") else value  # as taken from a DataFrame
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    return str(value).lower() if isinstance(value, bool) else str(value)
