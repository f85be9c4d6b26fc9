"""Redaction with a model or without one."""

from collections.abc import Iterable
from typing import Any, BinaryIO, overload

from crfdm.base.checks import as_paths
from crfdm.base.errors import StrPath
from crfdm.data.terms import TermSources
from crfdm.tagger.redaction.files import FileRedaction
from crfdm.tagger.redaction.redactor import Redactor
from crfdm.tagger.tagger import Tagger, chain_of


@overload
def redact(text: str, **options: Any) -> str: ...


@overload
def redact(text: Iterable[str | None], **options: Any) -> list[str]: ...


def redact(text: str | Iterable[str | None], **options: Any) -> str | list[str]:
    """Replace what rules alone find, with no model. The arguments are those of `Tagger.redact`."""
    return Redactor(None, **options).strings(text)


def redact_file(
    paths: StrPath | Iterable[StrPath],
    output: StrPath | BinaryIO = "-",
    *,
    tagger: Tagger | None = None,
    force: TermSources | None = None,
    lines: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
    **options: Any,
) -> None:
    """Write files again with their personal data replaced and every other byte kept, as `crfdm redact` does.

    Args:
        paths: Text files, or folders of them. `-` is standard input.
        output: A binary stream, a file, or `-` for standard output. An empty folder, or a new name that
            ends with a slash, gets a file for each input.
        tagger: Without one, only rules apply.
        lines: Each line is a document, and is written as soon as it is read. Otherwise each file is one.
        encoding: That of the files that have no byte order mark, if it is not UTF-8.
        threads: How many threads share the work.
        force, options: As for `Tagger.redact`.
    """
    model, encoding = None if tagger is None else chain_of(tagger), encoding or "utf-8"
    redactor = Redactor(model, force=force, force_encoding=encoding, **options)
    threads = 1 if model and model.runs_own_threads else threads
    FileRedaction(redactor, encoding, lines, threads).write(as_paths(paths), output)
