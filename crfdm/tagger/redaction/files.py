"""Files through a redactor. Only redacted text reaches a disk, and only a file that fails is named.

A name may first be recognised on a document's last line. So a file is read twice: once to find the spans, and
once to write. A pipe cannot be, and waits in memory.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import xxhash

from crfdm.base import limits
from crfdm.base.atomic import check_writable, identity, names_a_folder
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.progress import log, progress_bar
from crfdm.base.sink import open_output
from crfdm.base.source import content_suffix, is_live, source_name
from crfdm.base.spool import Spool
from crfdm.base.threads import ordered_map
from crfdm.base.wording import counted
from crfdm.io.readable.exact_text import ExactBlock, exact_blocks
from crfdm.io.readable.formats import text_format, view_of
from crfdm.io.readable.view import View
from crfdm.tagger.redaction.redactor import Document, Found, Redactor

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_FAULTS_SHOWN, _SHORT_BYTES = 5, 1 << 18


@dataclass(frozen=True)
class FileRedaction:
    """One call of `crfdm.redact_file`, which explains the fields."""

    redactor: Redactor
    encoding: str
    lines: bool
    threads: int | None

    def write(self, paths: Sequence[StrPath], output: StrPath | BinaryIO) -> None:
        files = [file for path in paths for file in _files_in(path)]
        if names_a_folder(output):
            self._fill(Path(str(output)), paths, files)
            return
        inputs = [identity(source) for source, _ in files]
        if output == "-":
            with suppress(AttributeError, OSError, ValueError):
                output_file = identity(sys.stdout.fileno())
                files = [
                    file for file, own in zip(files, inputs, strict=True) if not own or own != output_file
                ]
        elif isinstance(output, str | os.PathLike):
            check_writable(output, inputs)
        with open_output(output) as stream:
            faults = []
            for source, _ in files:
                try:
                    for data in self._redacted(source, is_joined=len(files) > 1):
                        stream.write(data)
                        stream.flush()
                except (CrfdmError, OSError) as error:
                    if len(files) == 1 or (isinstance(error, OSError) and not error.filename):
                        raise  # With no name, it is the output that failed.
                    faults.append(_fault(error, source))
            _report(faults)

    def _fill(self, folder: Path, paths: Sequence[StrPath], files: list[tuple[StrPath, str]]) -> None:
        """Give each file an output of the same name. A bad one gets none, and does not stop the others."""
        _check_folder(folder, paths, files)
        folder.mkdir(exist_ok=True)
        faults, done = list[str](), 0

        def fault_of(job: FileRedaction, file: tuple[StrPath, str]) -> str | None:
            try:
                data = job._redacted(file[0])
                first = next(data, b"")  # A file that cannot be read leaves not even its folder.
                (folder / file[1]).parent.mkdir(parents=True, exist_ok=True)
                with open_output(folder / file[1]) as stream:
                    stream.writelines(chain([first], data))
            except (CrfdmError, OSError) as error:
                return _fault(error, file[0])
            return None

        # Only the main thread hears Ctrl-C. So it takes the long files itself, and shares out their blocks.
        short, long = list[tuple[StrPath, str]](), list[tuple[StrPath, str]]()
        for file in files:
            (short if _is_short(file[0]) else long).append(file)
        outcomes = chain(
            ordered_map(partial(fault_of, replace(self, threads=1)), short, self.threads),
            (fault_of(self, file) for file in long),
        )
        try:
            with progress_bar("redacting", len(files), "files") as advance:
                for fault in outcomes:
                    faults += [fault] if fault else []
                    done += not fault
                    advance(1)
        except KeyboardInterrupt:
            log.warning("stopped, so %s is incomplete; each file that is in it is whole", folder)
            raise
        log.info("redacted %s into %s", counted(done, "file"), folder)
        _report(faults)

    def _redacted(self, path: StrPath, *, is_joined: bool = False) -> Iterator[bytes]:
        """Files that are joined must share an encoding, and each must end its last line."""
        blocks = exact_blocks(path, self.encoding, promptly=self.lines)
        if (first := next(blocks, None)) is None:
            return
        format = self.redactor.format or text_format(content_suffix(path), first.text)
        way, text = self._by_line if self.lines else self._as_document, ""
        for text in way(path, chain([first], blocks), format, first.text):
            yield (
                text.removeprefix("\ufeff").encode(errors="replace")
                if is_joined
                else text.encode(first.codec, "replace")
            )
        if is_joined and not text.endswith("\n"):
            yield b"\n"

    def _by_line(self, path: StrPath, blocks: Iterator[ExactBlock], format: str, start: str) -> Iterator[str]:
        def redacted(block: ExactBlock) -> str:
            return "".join(self.redactor.redacted(_LINE.findall(block.text), format, start))

        # A pipe's writer may wait for an answer before it sends more.
        return ordered_map(redacted, blocks, 1 if is_live(path) else self.threads)

    def _as_document(
        self, path: StrPath, blocks: Iterator[ExactBlock], format: str, start: str
    ) -> Iterator[str]:
        texts: Iterator[str] = (block.text for block in blocks)
        held = list(islice(texts, 2))
        if is_whole := len(held) < 2 or format == "html" or path == "-" or is_live(path):
            held = list(_within_limit(chain(held, texts), path))
            held = ["".join(held)] if format == "html" else held
        if len(held) == 1:
            yield from self.redactor.redacted(held, format)
            return

        def examined(text: str) -> tuple[View, Found]:
            view = view_of(text, format, start)
            return view, self.redactor.found([view])[0]

        document, spool = Document(self.redactor.style), Spool[tuple[int, Found] | None]()
        for view, found in ordered_map(examined, chain(held, texts), self.threads):
            document.learn(view, found)
            spool.append((_digest(view.source), found))
        spool.append(None)
        again = held if is_whole else (block.text for block in exact_blocks(path, self.encoding))
        for text, earlier in zip(chain(again, [None]), spool, strict=False):
            if text is None and earlier is None:
                return
            if text is None or earlier is None or earlier[0] != _digest(text):
                raise CrfdmError("this file changed while it was being redacted", path)
            yield document.redacted(view_of(text, format, start), earlier[1])


def _is_short(path: StrPath) -> bool:
    with suppress(OSError):
        return Path(path).stat().st_size < _SHORT_BYTES
    return True


def _fault(error: CrfdmError | OSError, path: StrPath) -> str:
    return f"{error.filename or path}: {error.strerror}" if isinstance(error, OSError) else str(error)


def _report(faults: Sequence[str]) -> None:
    if faults:
        summary = f"left out {counted(len(faults), 'file')} that could not be redacted:"
        raise CrfdmError("\n".join([summary, *faults[:_FAULTS_SHOWN]]))


def _digest(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode(errors="replace"))


def _within_limit(texts: Iterable[str], path: StrPath) -> Iterator[str]:
    size = 0
    for text in texts:
        if (size := size + len(text)) > limits.DOCUMENT_BYTES:
            raise CrfdmError(
                f"a page or a pipe is held in memory, and this passes the limit of {limits.DOCUMENT_BYTES:,} "
                "characters; split it, save the pipe's text in a file, or give `lines`",
                source_name(path),
            )
        yield text


def _files_in(path: StrPath) -> list[tuple[StrPath, str]]:
    """List each file with its name below the output folder. What is left out is counted, and not named."""
    if path == "-" or not Path(path).is_dir():
        return [(path, Path(path).name)]

    def fail(error: OSError) -> None:
        raise error

    files, others = list[tuple[StrPath, str]](), 0
    for parent, folders, names in os.walk(path, onerror=fail):
        count = len(folders) + len(names)
        folders[:] = sorted(one for one in folders if one[0] != "." and not Path(parent, one).is_symlink())
        own = [Path(parent, one) for one in sorted(names) if one[0] != "." and Path(parent, one).is_file()]
        files += [(file, str(file.relative_to(path))) for file in own]
        others += count - len(folders) - len(own)
    if others:
        log.info("%s: left out %s", path, counted(others, "hidden file or link", "hidden files or links"))
    if not files:
        raise CrfdmError("this folder has no file to read", path)
    return files


def _check_folder(folder: Path, paths: Sequence[StrPath], files: list[tuple[StrPath, str]]) -> None:
    """The folder is to be passed on, so nothing but redacted text may be in it."""
    for path in paths:
        if path == "-":
            raise CrfdmError("standard input has no name to take in the output folder; name files or folders")
        if folder.resolve().is_relative_to(Path(path).resolve()):
            raise CrfdmError("the output folder may not be this input, or lie inside it", path)
    if folder.exists() and any(folder.iterdir()):
        raise CrfdmError(
            "this folder is not empty; name a new one, so that it holds only redacted text", folder
        )
    sources: dict[str, StrPath] = {}
    for source, name in files:
        if sources.setdefault(name, source) != source:
            raise CrfdmError(
                f"its output would take the same name as that of {sources[name]}; rename one", source
            )
