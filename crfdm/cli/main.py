"""Choose a command, run it, and turn what goes wrong into one message."""

import argparse
import atexit
import gc
import importlib
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from crfdm import __version__
from crfdm.base import CrfdmError, flag_of, log
from crfdm.cli import windows
from crfdm.cli.guard import guarding
from crfdm.cli.option_flags import SPELLINGS
from crfdm.cli.signals import stop_on_signals, stopped_status, was_stopped
from crfdm.cli.streams import standard_streams

# Each is a module of this package with a docstring, EXAMPLES, configure(parser) and run(arguments).
COMMANDS = {
    "demo": "train, tag and score on a small built-in corpus",
    "train": "train a tagger from labelled files",
    "tag": "label column files or plain text",
    "redact": "replace the personal data in text",
    "serve": "tag text over HTTP",
    "eval": "score predictions, and list their mistakes",
    "audit": "find the labels that are most likely wrong",
    "drift": "say whether new text is unlike the training text",
    "convert": "change a file's format, tagging scheme or types",
    "inspect": "show what a model learnt, and why it chose a label",
    "features": "show what a template makes of a sentence",
    "tune": "compare ways to train, and save the best model",
    "select": "pick the sentences to label next",
    "multilabel": "train, predict and score with the multi-label model",
    "crf_learn": "CRF++'s crf_learn",
    "crf_test": "CRF++'s crf_test",
    "clean": "take rare names and numbers out of an older model",
    "export": "write a model in CRF++'s text format",
    "warmup": "compile the kernels ahead of time",
}

EXAMPLES = """\
  crfdm train train.conll -o ner.crf --dev dev.conll
  crfdm tag -m ner.crf test.conll -o tagged.conll
  crfdm eval tagged.conll
  crfdm train --help
"""


def command_parser(name: str) -> argparse.ArgumentParser:
    """The parser of one command. Only that command's module is imported."""
    command = importlib.import_module(f"crfdm.cli.{name}")
    parser = argparse.ArgumentParser(
        prog=f"crfdm {name}",
        description=command.__doc__,
        epilog=f"examples:\n{command.EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(run=command.run)
    command.configure(parser)
    return parser


def _top_parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="crfdm",
        description=f"Sequence labelling with conditional random fields.\n\ncommands:\n{listing}",
        epilog=f"examples:\n{EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"crfdm {__version__}")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of the above")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    with standard_streams() as messages:
        arguments = argparse.Namespace()
        try:
            arguments = _parse(list(sys.argv[1:] if argv is None else argv))
            messages.flags = {name: flag_of(name) for name in vars(arguments)} | SPELLINGS
            log.setLevel(getattr(arguments, "log_level", None) or log.level)
            with guarding(arguments):
                status = arguments.run(arguments) or 0
            sys.stdout.flush()
            return status
        except KeyboardInterrupt:
            return stopped_status()
        except CrfdmError as refusal:
            log.error("error: %s", refusal)
        except OSError as raised:
            error = windows.true_cause(raised) if sys.platform == "win32" else raised
            if isinstance(error, BrokenPipeError):  # The reader has gone.
                return 141
            cause = error.strerror or error
            log.error("error: %s", f"{error.filename}: {cause}" if error.filename else cause)
        except MemoryError as shortage:
            log.error("error: out of memory. %s", shortage)
        except Exception:
            if not was_stopped():
                raise
        return stopped_status() if was_stopped() else getattr(arguments, "error_status", 1)


def _parse(words: list[str]) -> argparse.Namespace:
    parser = command_parser(_top_parser().parse_args(words[:1] or ["--help"]).command)
    has_subcommands = words[0] == "multilabel"
    arguments = (parser.parse_args if has_subcommands else parser.parse_intermixed_args)(words[1:])
    if sys.platform == "win32":
        windows.expand_wildcards(arguments)
    return arguments


def console() -> None:
    """The `crfdm` program. Its imports make many objects and no garbage, so it collects seldom."""
    gc.set_threshold(200_000)
    outcome: list[int] = []
    atexit.register(_leave, outcome)  # It runs after all that a command registers, and after its threads.
    stop_on_signals()
    if sys.platform == "win32":
        windows.prepare_streams()
    try:
        status = main()
    except KeyboardInterrupt:
        status = stopped_status()
    outcome.append(status)
    sys.exit(status)


def _leave(outcome: list[int]) -> None:
    """End a process whose command has returned, without the time that taking every module apart needs."""
    for status in outcome:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError, CrfdmError):
                stream.flush()
        os._exit(status)
