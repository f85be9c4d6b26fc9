"""Choose a command, run it, and turn what goes wrong into one message."""

import argparse
import gc
import importlib
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from crfdm.errors import CrfdmError
from crfdm.formats.terminal import printable
from crfdm.progress import log
from crfdm.version import __version__

# Each is a module of this package with a docstring, EXAMPLES, configure(parser) and run(arguments).
COMMANDS = {
    "demo": "train, tag and score on a small built-in corpus",
    "train": "train a tagger from labelled files",
    "tag": "label column files or plain text",
    "eval": "score predictions, and list their mistakes",
    "convert": "change a file's format or tagging scheme",
    "inspect": "show what a model learnt, and why it chose a label",
    "features": "show what a template makes of a sentence",
    "tune": "cross-validate settings and template lines",
    "select": "pick the sentences to label next",
    "multilabel": "train, predict and score with the multi-label model",
    "crf_learn": "CRF++'s crf_learn",
    "crf_test": "CRF++'s crf_test",
    "export": "write a model in CRF++'s text format",
    "warmup": "compile the kernels ahead of time",
}

EXAMPLES = """\
  crfdm train train.conll -o ner.crf --dev dev.conll
  crfdm tag -m ner.crf test.conll > tagged.conll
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


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # A progress bar may be on this line; it is drawn again at its next step.
        erase = "\r\x1b[K" if sys.stderr.isatty() else ""
        print(erase + printable(record.getMessage()), file=sys.stderr)


@contextmanager
def _messages_on_stderr() -> Iterator[None]:
    handler, level = _StderrHandler(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: log.warning("warning: %s", message)
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = command_parser(_top_parser().parse_args(words[:1] or ["--help"]).command)
    has_subcommands = words[0] == "multilabel"
    arguments = (parser.parse_args if has_subcommands else parser.parse_intermixed_args)(words[1:])
    with _messages_on_stderr():
        try:
            status = arguments.run(arguments) or 0
            sys.stdout.flush()
            return status
        except BrokenPipeError:
            # The reader has gone. Python would flush once more at exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except KeyboardInterrupt:
            return 130
        except CrfdmError as error:
            log.error("error: %s", error)
        except OSError as error:
            log.error("error: %s", f"{error.filename}: {error.strerror}" if error.filename else error)
        except MemoryError as error:
            log.error("error: out of memory. %s", error)
        return getattr(arguments, "error_status", 1)


def console() -> None:
    """The `crfdm` program. Importing numba makes many objects and no garbage, so it collects seldom."""
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    sys.exit(status)
