"""Expected failures. Each message names the cause and the next step."""

import difflib
import functools
import inspect
from collections.abc import Callable, Collection, Iterable
from types import UnionType
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin

P = ParamSpec("P")
R = TypeVar("R")
E = TypeVar("E", bound=BaseException)

CHECKS_FAILED = "Checks failed"  # opens that error, which reaches the runner from a kernel as text
_SEE_EXAMPLE = "Shift-Tab, or help(), shows an example."


class FootfallError(Exception):
    """A stage or a check failed."""

    exit_code = 1

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of the traceback.
        return [f"{type(self).__name__}: {self}"]


class InputError(FootfallError):
    """The usage, the settings or an input is at fault."""

    exit_code = 2


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests what a misspelt name meant, or lists the choices."""
    by_lower = {choice.lower(): choice for choice in known}
    if close := difflib.get_close_matches(name.lower(), by_lower, n=1):
        return f"Did you mean {by_lower[close[0]]!r}?"
    return f"The choices are: {', '.join(sorted(by_lower.values())) or 'none yet'}."


def require_known(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"There is no {what} {name!r}. {nearest(str(name), known)}")


def explain(error: BaseException) -> FootfallError | None:
    """The error as the user should see it, or None if it is a fault of ours, for which a traceback helps."""
    if isinstance(error, FootfallError):
        return error
    kinds = {kind.__name__ for kind in type(error).__mro__}  # DuckDB's are matched by name, to spare the import
    cause = str(error).strip().partition("\n")[0]
    has_no_thread = "can't start new thread" in cause or "Failed to launch worker thread" in cause  # Python's, Arrow's
    if kinds & {"MemoryError", "OutOfMemoryException"} or has_no_thread:
        return FootfallError("Out of memory. Stored results are unchanged; docs/limits.md says how much is needed.")
    if kinds & {"OSError", "IOException", "PermissionException"}:
        return FootfallError(f"{cause}. Check the path, its permissions and the free space, then run again.")
    return None


def briefly(error: E, text: str = "") -> E:
    """The same error, which a notebook shows as one line and with no traceback."""
    vars(error)["_render_traceback_"] = lambda: [text or f"{type(error).__name__}: {error}"]
    return error


def no_attribute(owner: str, name: str, known: Iterable[str]) -> AttributeError:
    public = [each for each in known if not each.startswith("_")]
    return briefly(AttributeError(f"{owner} has no {name!r}. {nearest(name, public)}"))


def plain_errors(call: Callable[P, R]) -> Callable[P, R]:
    """For a public call: a wrong argument, an interrupt or a full disk gets a line, and no traceback."""

    @functools.wraps(call)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
        bound = _bind(call, arguments, keywords)
        try:
            return call(*arguments, **keywords)
        except KeyboardInterrupt as error:
            raise briefly(error, "Interrupted. The work was stopped, and you can go on with any cell.") from None
        except Exception as error:
            if expected := explain(error):
                briefly(error, f"{type(expected).__name__}: {expected}")
            elif isinstance(error, TypeError | AttributeError | ValueError) and (name := _of_wrong_kind(bound)):
                fault = f"`{name}` cannot be {bound.arguments[name]!r:.60}."
                raise briefly(TypeError(f"In {call.__name__}(), {fault} {_SEE_EXAMPLE}")) from error
            raise

    return checked


def _bind(call: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> inspect.BoundArguments:
    signature = inspect.signature(call)
    try:
        return signature.bind(*arguments, **keywords)
    except TypeError as error:
        names = [name for name in signature.parameters if name != "self"]
        takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        unknown = [name for name in keywords if name not in names and not takes_any]
        fault = f"takes no {unknown[0]!r}. {nearest(unknown[0], names)}" if unknown else f"was called wrongly: {error}."
        usage = f"{call.__name__}({', '.join(names)})"
        raise briefly(TypeError(f"{usage} {fault} {_SEE_EXAMPLE}")) from None


def _of_wrong_kind(bound: inspect.BoundArguments) -> str | None:
    """The first argument that its annotation does not allow."""

    def suits(value: Any, kind: Any) -> bool:
        if get_origin(kind) in (Union, UnionType):
            return any(suits(value, each) for each in get_args(kind))
        kind = get_origin(kind) or kind
        return kind in (Any, inspect.Parameter.empty) or not isinstance(kind, type) or isinstance(value, kind)

    declared = bound.signature.parameters
    return next((name for name, value in bound.arguments.items() if not suits(value, declared[name].annotation)), None)
