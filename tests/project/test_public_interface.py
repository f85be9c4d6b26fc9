"""Every public name, argument and flag is pinned. Run this file to print the present ones."""

import argparse
import dataclasses
import inspect
from pathlib import Path

import crfdm
from crfdm.cli.main import COMMANDS, command_parser

PINNED = Path(__file__).with_name("public_interface.txt")


def arguments(name, function):
    yield name
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name not in ("self", "cls"):
            place = f" at {position}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
            default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
            stars = "**" if parameter.kind is parameter.VAR_KEYWORD else ""
            yield f"{name}({stars}{parameter.name}{default}){place}"


def members(name, value):
    if inspect.ismodule(value):
        for member in value.__all__:
            yield from members(f"{name}.{member}", getattr(value, member))
    elif inspect.isclass(value):
        yield from [name] if issubclass(value, BaseException) else arguments(name, value)
        if dataclasses.is_dataclass(value):
            yield from (f"{name}.{field.name}" for field in dataclasses.fields(value) if field.name[0] != "_")
        own = {
            member for base in value.__mro__ if base.__module__.startswith("crfdm") for member in vars(base)
        }
        for member in sorted(own):
            if not member.startswith("_") and not member.endswith("_request"):
                yield from members(f"{name}.{member}", getattr(value, member))
    else:
        yield from arguments(name, value) if inspect.isroutine(value) else [name]


def flags(name, parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, subparser in action.choices.items():
                yield from flags(f"{name} {command}", subparser)
            continue
        for flag in action.option_strings or [str(action.metavar or action.dest)]:
            yield from (f"{name} {flag} {choice}".strip() for choice in action.choices or [""])


def interface():
    commands = (line for name in COMMANDS for line in flags(f"crfdm {name}", command_parser(name)))
    return sorted({*members("crfdm", crfdm), *commands})


def test_nothing_public_is_lost_or_added_unnoticed():
    assert interface() == PINNED.read_text(encoding="utf-8").splitlines()


if __name__ == "__main__":
    print(*interface(), sep="\n")
