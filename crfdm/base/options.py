"""Options that are declared once, as the fields of a dataclass. Checks, flags and help follow from that."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import wraps
from typing import Any, Literal, ParamSpec, Protocol, TypeVar

from crfdm.base.checks import check_range
from crfdm.base.errors import CrfdmError
from crfdm.base.file_kinds import FileKind

Keywords = ParamSpec("Keywords")
Declared = TypeVar("Declared")
Subject = TypeVar("Subject", contravariant=True)
Made = TypeVar("Made", covariant=True)


@dataclass(frozen=True)
class Option:
    """`help` serves both Python and the command line, so it names other options by their keywords."""

    help: str
    metavar: str | None = None
    default: Any = None
    flags: Sequence[str] = ()  # by default, the keyword with dashes
    whole: tuple[float, float] | None = None  # the range of a whole number
    real: tuple[float, float] | None = None  # the range of any number
    choices: Sequence[str] = ()
    is_switch: bool = False  # its flag takes no value
    file: Literal["read", "read many", "written"] | None = None  # what the flag's value is
    kind: FileKind | None = None  # what a file that is written holds
    group: str | None = None  # its heading in the help
    recorded: bool = False  # whether the model's record keeps it
    tunable: bool = False  # whether `crfdm tune` takes a list of its values
    if_unused: str | None = None  # only some trainers take it; this is the advice when another is given it
    methods: Sequence[str] = ()  # the values of `adapt` that have a use for it
    labels: Literal["text", "pool"] | None = None  # it is a source of labels: its own text, or the unlabelled

    def checked(self, name: str, value: Any) -> Any:
        """The value, once it is known to be allowed. numpy's numbers become Python's."""
        if self.choices and not (isinstance(value, str) and value in self.choices):
            raise CrfdmError(f"{name} must be one of {', '.join(self.choices)}, not {value!r:.40}")
        if bounds := self.whole or self.real:
            check_range(name, value, *bounds, whole=bool(self.whole))
            return float(value) if self.real else value.item() if hasattr(value, "item") else value
        if self.is_switch and isinstance(value, str):
            raise CrfdmError(f"{name} must be True or False, not {value!r:.40}")
        return value

    def flags_of(self, name: str) -> Sequence[str]:
        return self.flags or [flag_of(name)]

    def described(self, default: Any) -> str:
        return self.help if default is None or self.is_switch else f"{self.help} The default is {default}."


def flag_of(keyword: str) -> str:
    return f"-{keyword}" if len(keyword) == 1 else f"--{keyword.replace('_', '-')}"


def _as_field(declare: Callable[Keywords, Option]) -> Callable[Keywords, Any]:
    def make(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Any:
        declaration = declare(*arguments, **keywords)
        return field(default=declaration.default, metadata={"option": declaration})

    return make


# It takes the arguments of `Option`, and makes a field of a dataclass of options.
option = _as_field(Option)


def declared(options: Any) -> Iterator[tuple[str, Option, Any]]:
    """The keyword, declaration and default of each option of a class or an instance."""
    return ((own.name, own.metadata["option"], own.default) for own in fields(options) if own.metadata)


def check_all(options: Any) -> None:
    """For `__post_init__`: check every option, and give its default to one that is None."""
    for name, declaration, default in declared(options):
        value = getattr(options, name)
        object.__setattr__(options, name, default if value is None else declaration.checked(name, value))


class TakesOptions(Protocol[Subject, Keywords, Made]):
    def __call__(self, corpus: Subject = ..., *args: Keywords.args, **kwargs: Keywords.kwargs) -> Made: ...


def with_keywords_of(
    options: Callable[Keywords, Declared],
) -> Callable[[Callable[[Subject, Declared], Made]], TakesOptions[Subject, Keywords, Made]]:
    """Turn f(corpus, options) into f(corpus, **keywords), with the options in its signature and its help.

    The corpus may be left out.
    """

    def decorate(function: Callable[[Subject, Declared], Made]) -> Any:
        @wraps(function)
        def with_keywords(corpus: Any = None, **keywords: Any) -> Made:
            return function(corpus, options(**keywords))  # type: ignore[call-arg]

        own = inspect.signature(function)
        corpus = own.parameters["corpus"].replace(default=None)
        keywords = inspect.signature(options).parameters.values()
        vars(with_keywords)["__signature__"] = own.replace(parameters=[corpus, *keywords])
        lines = [f"    {name}: {what.described(default)}" for name, what, default in declared(options)]
        with_keywords.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Args:", *lines])
        return with_keywords

    return decorate
