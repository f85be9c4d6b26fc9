"""Flags that several commands share."""

import argparse
from typing import Any


def _column(text: str) -> int | str:
    return int(text) if text.lstrip("-").isdecimal() else text


def _columns(text: str) -> list[int | str]:
    return [_column(part.strip()) for part in text.split(",")]


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading files")
    group.add_argument("--encoding", metavar="E", help="the files' encoding (default: UTF-8, or the model's)")
    group.add_argument(
        "--columns",
        type=_columns,
        metavar="LIST",
        help="the columns that the model sees, from 0, the token first (default: those before the label)",
    )
    group.add_argument(
        "--label-column",
        type=_column,
        metavar="N",
        help="the labels' column (default: the last, or UPOS); in CoNLL-U, a field such as xpos or misc:KEY",
    )


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("encoding", "columns", "label_column")}


def add_encoder_flags(parser: Any) -> None:
    """For commands that open a model."""
    parser.add_argument(
        "--encoder", metavar="FOLDER", help="a local copy of the encoder that the model was trained on"
    )
    parser.add_argument("--device", help="where the encoder runs, such as cuda (default: cpu)")


def loading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("encoding", "encoder", "device")}
