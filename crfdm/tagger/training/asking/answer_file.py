"""The teacher's answers as a labelled file, which a user may correct."""

from dataclasses import replace
from pathlib import Path

from crfdm.base.atomic import check_writable
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.file_kinds import FileKind
from crfdm.base.progress import log
from crfdm.base.wording import counted
from crfdm.data.corpus import Corpus, Layout
from crfdm.data.corpus_documents import with_spans_of_labels
from crfdm.data.labels.schemes import Scheme
from crfdm.io.detection import format_by_name
from crfdm.io.writing import write
from crfdm.tagger.training.asking.answer_cache import AnswerCache


def check_answer_file(path: StrPath, cache: AnswerCache) -> None:
    """An earlier run's file is replaced only while nobody has corrected it."""
    check_writable(path, kind=FileKind.DATA)
    format_by_name(path, "convert")
    if Path(path).is_file() and (content := Path(path).read_bytes()) and not cache.was_written(content):
        raise CrfdmError("this file may hold your corrections; give `answers` another name", path)


def write_answers(path: StrPath, text: Corpus, scheme: Scheme | None, cache: AnswerCache) -> None:
    check_answer_file(path, cache)
    documents = replace(text.required_documents(), items=with_spans_of_labels(text, scheme))
    write(replace(text, documents=documents, layout=Layout()), path)
    if Path(path).is_file():
        cache.note_written(Path(path).read_bytes())
    log.info("wrote the answers for %s to %s", counted(len(text), "sentence"), path)
