"""What a shell and its streams do elsewhere, and a program must do for itself on Windows."""

import argparse
import errno
import glob
import io
import os
import re
import stat
import sys
from collections.abc import Iterable

from crfdm.base import lazy_pattern
from crfdm.cli.guard import InputFile

_PLAIN_WORD = lazy_pattern(r"[\w.:\\/=+-]+")
# PowerShell takes curly quotation marks for straight ones.
_LIVE_IN_DOUBLE_QUOTES = lazy_pattern('[$`%"“”„]')
_SINGLE_QUOTE = lazy_pattern("['‘’‚‛]")


def prepare_streams() -> None:
    """Write UTF-8 with bare line feeds, and let an older console show colours."""
    import colorama  # type: ignore[import-untyped, unused-ignore]

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    colorama.just_fix_windows_console()


def expand_wildcards(arguments: argparse.Namespace) -> None:
    """Put the files that match in the place of each input with * or ?, which no file's name can hold.

    As in a POSIX shell, a pattern that matches nothing stays. So does one with several matches where only
    one file is wanted.
    """
    for name, value in vars(arguments).items():
        if isinstance(value, list):
            setattr(arguments, name, [file for one in value for file in _matches(one)])
        elif len(files := _matches(value)) == 1:
            setattr(arguments, name, files[0])


def _matches(value: object) -> list[object]:
    if not (isinstance(value, InputFile) and _has_wildcard(value)):
        return [value]
    found = glob.glob(value.replace("[", "[[]"))  # noqa: PTH207
    return [*map(InputFile, sorted(found))] or [value]


def _has_wildcard(name: str) -> bool:
    return re.search(r"[*?]", os.path.splitdrive(name)[1]) is not None


def true_cause(error: OSError) -> OSError:
    """Windows says only "Invalid argument" of a name with a wildcard, and of a pipe whose reader has gone."""
    if error.errno != errno.EINVAL:
        return error
    if isinstance(error.filename, str) and _has_wildcard(error.filename):
        many = len(_matches(InputFile(error.filename))) > 1
        cause = "several files match, but only one is wanted here" if many else "no file matches"
        return OSError(errno.ENOENT, cause, error.filename)
    if error.filename is None and stat.S_ISFIFO(os.fstat(1).st_mode):
        return BrokenPipeError()
    return error


def command_line(words: Iterable[str]) -> str:
    """Quote words for PowerShell. The Command Prompt reads the line too, unless it needs single quotes."""
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    if _LIVE_IN_DOUBLE_QUOTES.search(word):
        return "'" + _SINGLE_QUOTE.sub(r"\g<0>\g<0>", word) + "'"
    # A program's parser would take a last backslash as escaping the closing mark.
    return '"' + re.sub(r"\\+$", r"\g<0>\g<0>", word) + '"'
