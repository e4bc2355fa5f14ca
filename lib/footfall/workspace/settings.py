"""Every setting, validated once. docs/settings.md is tested against these models."""

import re
from collections.abc import Mapping
from datetime import date as Date
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic import ValidationInfo as Info

from footfall.core import clock
from footfall.core.errors import InputError, nearest
from footfall.core.text import check_encoding, decoding

PARAMS_FILE = Path("params/footfall.yml")
PARAMS_LIMIT_BYTES = 1 << 20
STARTER = "starter"
AUTO = "auto"
# What `web.exclude` can name: only a hit has the first, and only a session the second.
_OF_HITS = ("host", "page", "event", "parameter")
_OF_SESSIONS = ("source", "origin", "medium", "campaign", "content", "term")
_EXCLUDABLE = (*_OF_HITS, *_OF_SESSIONS, "counter", "device", "browser", "system", "country", "city")


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


def _in_workspace(path: Path, info: Info) -> Path:
    return ((info.context or {}).get("root", Path.cwd()) / path.expanduser()).absolute()


def _gap(text: str) -> str:
    clock.parse_gap(text)
    return text


def _as_terms(value: Any) -> Any:
    """A segment may also be written like `{city: [Oslo, Bergen]}`."""
    if not isinstance(value, Mapping):
        return _as_list(value)
    lists = {key.rstrip("="): some if isinstance(some, list) else [some] for key, some in value.items()}
    if any(one is None or isinstance(one, bool) for some in lists.values() for one in some):
        raise ValueError("needs quotes around a value such as NO, which YAML reads as false")
    return [f"{key}={one}" for key, some in lists.items() for one in some]


def _network(text: str) -> str:
    try:
        return str(ip_network(text.strip(), strict=False))
    except ValueError:
        raise ValueError("takes addresses, and networks such as 192.0.2.0/24") from None


def _exclusion(text: str) -> str:
    """A network, or a condition of a segment."""
    key, is_condition, value = text.partition("=")
    if not is_condition:
        try:
            return str(ip_network(text.strip(), strict=False))
        except ValueError:
            raise ValueError("takes networks such as 192.0.2.0/24, and conditions such as page=/admin/*") from None
    if (dimension := key.rstrip(" !").strip().lower()) not in _EXCLUDABLE:
        raise ValueError(f"cannot leave traffic out by {dimension!r}. {nearest(dimension, _EXCLUDABLE)}")
    return f"{dimension}{'!' * key.endswith('!')}={value}"


def _of_hits_or_sessions(entries: list[str]) -> list[str]:
    named = {entry.partition("=")[0].rstrip("!") for entry in entries}
    if (of_hits := named & {*_OF_HITS}) and (of_sessions := named & {*_OF_SESSIONS}):
        raise ValueError(f"cannot name both a hit's {min(of_hits)} and a session's {min(of_sessions)}")
    return entries


def _pattern(*groups: str, or_word: str | None = None) -> AfterValidator:
    def check(text: str) -> str:
        import re2

        if text == or_word:
            return text
        options = re2.Options()
        options.log_errors = False
        try:
            names = re2.compile(text, options).groupindex
        except re2.error:
            raise ValueError("is not a regular expression that RE2 accepts") from None
        if missing := [group for group in groups if group not in names]:
            raise ValueError(f"needs a group written as (?P<{missing[0]}>…)")
        return text

    return AfterValidator(check)


File = Annotated[Path, AfterValidator(_in_workspace)]
Files = Annotated[list[File], BeforeValidator(_as_list)]
Url = Annotated[str, Field(pattern=r"(?i)^https?://", strict=True)]
Words = Annotated[list[str], BeforeValidator(_as_list)]
Zone = Annotated[str, AfterValidator(clock.check_zone)]
Day = Annotated[Date | None, BeforeValidator(clock.as_day)]
Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        for key in values:
            if key not in cls.model_fields:
                raise InputError(f"Unknown setting {key!r}. {nearest(str(key), cls.model_fields)}")
        return {key: value for key, value in values.items() if value is not None}


class Sessions(Section):
    gap: Annotated[str, AfterValidator(_gap)] = "30m"
    split: Annotated[list[Literal["midnight", "campaign"]], BeforeValidator(_as_list)] = []
    visitor: str | None = None
    time: str | None = None
    campaign: str | None = None


class Kafka(Section):
    brokers: str
    topic: str
    group: str = "footfall"


class Warehouse(Section):
    cluster: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_-]*$")] = "clickstream_cluster"
    replicated: bool = False
    attach: bool = False
    switch: bool = False
    max_reject_share: Share = 0.01
    max_age_hours: Annotated[float, Field(gt=0)] = 12
    max_volume_change: Annotated[float, Field(gt=0)] = 0.5
    max_misdated_share: Share = 0.01
    min_visit_agreement: Share = 0.9
    health_fails: bool = False


class Web(Section):
    funnel: Annotated[Words, Field(min_length=1, max_length=32)] | None = None
    automatic_events: Words = [
        *("session_start", "first_visit", "user_engagement", "scroll"),
        *("page_ping", "$pageleave", "notBounce"),
    ]
    own_domains: Words = []
    excluded_referrers: Words = ["paypal.com", "stripe.com", "klarna.com", "adyen.com", "vipps.no", "yoomoney.ru"]
    sites: dict[str, dict[str, Words]] = {}
    page_parameters: Words = []
    exclude: Annotated[
        list[Annotated[str, AfterValidator(_exclusion)]],
        BeforeValidator(_as_terms),
        AfterValidator(_of_hits_or_sessions),
    ] = []
    product_path: Annotated[str, _pattern("product")] = "^/product/(?P<product>[^/]+)"
    identities: File | None = None
    sample: Annotated[float, Field(ge=0.0001, le=1)] = 1


class Podcast(Section):
    window: Literal["rolling", "calendar_day"] = "rolling"
    threshold: Literal["minute", "whole_file", "none"] = "minute"
    media_path: Annotated[str, _pattern("episode", or_word=AUTO)] = AUTO
    tenant_from: Literal["path", "host", "path_only"] = "path"
    media: File | None = None
    feeds: Annotated[list[Annotated[Url | File, Field(union_mode="left_to_right")]], BeforeValidator(_as_list)] = []
    history: File | None = None
    block_lists: Files = []
    blocked_agents: Files = []
    geoip: Files = []
    proxies: Annotated[list[Annotated[str, AfterValidator(_network)]], BeforeValidator(_as_list)] = []
    forwarded_header: Annotated[str, Field(pattern=r"^[A-Za-z0-9-]+$")] | None = None
    log_timezone: Zone = "UTC"
    max_daily_downloads: Annotated[int, Field(gt=0)] = 1000
    keep_log_days: Annotated[int, Field(gt=0)] = 90
    rules_url: str = "https://raw.githubusercontent.com/opawg/user-agents-v2/master/src"


class Settings(Section):
    workspace: Path = Path()
    demo: bool = False
    timezone: Zone | None = None
    date: Day = None
    date_from: Day = None
    date_to: Day = None
    hits: Files = []
    events: Files = []
    logs: Files = []
    kafka: Kafka | None = None
    rules: Annotated[Literal["starter"] | File, Field(union_mode="left_to_right")] | None = None
    encoding: Annotated[str, AfterValidator(check_encoding)] = "utf-8"
    date_order: Literal["dmy", "mdy"] | None = None
    columns: dict[str, str] = {}
    sessions: Sessions = Field(default_factory=Sessions)
    warehouse: Warehouse = Field(default_factory=Warehouse)
    web: Web = Field(default_factory=Web)
    podcast: Podcast = Field(default_factory=Podcast)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.date and (self.date_from or self.date_to):
            raise InputError("Give one day (--date) or a range (--from and --to), not both.")
        if bool(self.date_from) != bool(self.date_to):
            raise InputError("A range needs both ends: --from and --to.")
        if self.date_from and self.date_to and not 0 <= (self.date_to - self.date_from).days < 3660:
            raise InputError(f"The range {self.date_from} to {self.date_to} must run forwards, for ten years at most.")
        if any(day and not 1971 <= day.year <= 2105 for day in (self.date, self.date_from, self.date_to)):
            raise InputError("A reported day must lie in the years 1971 to 2105.")
        if self.warehouse.attach and (self.hits or self.kafka):
            raise InputError("`warehouse.attach` means that something else loads. Remove it, or `hits` and `kafka`.")
        return self

    @property
    def has_input(self) -> bool:
        return bool(self.hits or self.events or self.logs or self.kafka or self.warehouse.attach or self.demo)

    def parameters(self) -> dict[str, Any]:
        """What was set, in the plain types that papermill can inject.

        A feed's URL may be a secret, and notebooks are shared. So they read such feeds from the params file.
        """
        has_url = any(isinstance(feed, str) for feed in self.podcast.feeds)
        return self.model_dump(mode="json", exclude_unset=True, exclude={"podcast": {"feeds"}} if has_url else None)


def read_settings(params: Path | None = None, **given: Any) -> Settings:
    """`given` overrides the params file, which defaults to the workspace's own. None and empty mean not given."""
    given = _present(given)
    if params is None and not given.get("demo"):
        params = Path(given.get("workspace", ".")).expanduser() / PARAMS_FILE
        params = params if params.exists() else None
    values = _present(_read_yaml(params)) if params else {}
    if given.keys() & {"date", "date_from", "date_to"}:
        values = {key: value for key, value in values.items() if key not in ("date", "date_from", "date_to")}
    for key, value in given.items():
        values[key] = values[key] | value if isinstance(value, dict) and isinstance(values.get(key), dict) else value
    root = Path(str(values.get("workspace", "."))).expanduser().resolve()
    try:
        return Settings.model_validate(values | {"workspace": root}, context={"root": root})
    except ValidationError as error:
        faults = [
            f"Setting `{'.'.join(map(str, fault['loc']))}`: {re.sub('^Value error, ', '', fault['msg'])}"
            + ("" if fault["type"] == "missing" else f", but it is {str(fault['input'])[:60]!r}")
            for fault in error.errors()[:5]
        ]
        raise InputError("\n".join(faults)) from None


def _present(values: Mapping[str, Any]) -> dict[str, Any]:
    values = {key: _present(value) if isinstance(value, Mapping) else value for key, value in values.items()}
    return {key: value for key, value in values.items() if value not in (None, {}) and (value or key not in _LISTS)}


_LISTS = ("hits", "events", "logs", "date", "date_from", "date_to")


class _Loader(yaml.SafeLoader):
    """Refuses a key that is set twice, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [str(key.value) for key, _ in node.value]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise yaml.YAMLError(f"{twice[0]!r} is set twice")
        return super().construct_mapping(node, deep)


def _read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"No such params file: {path}")
    if path.stat().st_size > PARAMS_LIMIT_BYTES:
        raise InputError(f"{path} is over 1 MB, which is too large for a params file.")
    try:
        with decoding(path, "utf-8"):
            values = yaml.load(path.read_text(encoding="utf-8-sig"), _Loader) or {}
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    except InputError:
        raise InputError(f"Cannot read {path} as UTF-8 text. Save it as UTF-8.") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold settings, one `name: value` to a line.")
    return values
