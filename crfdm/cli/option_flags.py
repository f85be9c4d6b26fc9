"""The flags of `train`, `tune` and `features`, made from the declarations of the training options."""

import argparse
from collections.abc import Iterable
from typing import Any

from crfdm.base import Option, declared
from crfdm.cli.guard import InputFile, output_file
from crfdm.cli.spelling import with_flags
from crfdm.tagger import TrainOptions

OPTIONS = {name: declaration for name, declaration, _ in declared(TrainOptions)}
DEFAULTS = {name: default for name, _, default in declared(TrainOptions)}
FLAGS = {name: declaration.flags_of(name) for name, declaration in OPTIONS.items()}
SPELLINGS = {name: "/".join(flags) for name, flags in FLAGS.items()}


def value_type(declaration: Option) -> type:
    if declaration.file:
        return output_file(declaration.kind) if declaration.file == "written" else InputFile
    return int if declaration.whole else float if declaration.real else str


def options_under(heading: str | None) -> list[str]:
    return [name for name, declaration in OPTIONS.items() if declaration.group == heading]


def add_option_flags(parser: Any, names: Iterable[str]) -> None:
    """Add these options to a parser, or to one of its groups."""
    for name in names:
        declaration = OPTIONS[name]
        is_repeated = declaration.file == "read many"
        help = declaration.described(DEFAULTS[name]) + (" It may be repeated." if is_repeated else "")
        if declaration.is_switch:
            action = "store_false" if DEFAULTS[name] else "store_true"
            parser.add_argument(*FLAGS[name], dest=name, action=action, help=with_flags(help, SPELLINGS))
            continue
        parser.add_argument(
            *FLAGS[name],
            dest=name,
            action="append" if is_repeated else "store",
            default=[] if is_repeated else DEFAULTS[name],
            type=value_type(declaration),
            choices=declaration.choices or None,
            metavar=declaration.metavar,
            help=with_flags(help, SPELLINGS).replace("%", "%%"),
        )


def given_options(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: None if (value := getattr(arguments, name)) == [] else value for name in names}
