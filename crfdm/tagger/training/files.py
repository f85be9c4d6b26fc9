"""The texts and models of a training run, each of which may be given as a path."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from crfdm.base.archives import is_member
from crfdm.base.checks import as_paths
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.data.assembling import tokenize_at_spans
from crfdm.data.corpus import Corpus, as_corpus, require_tokens
from crfdm.data.corpus_documents import spanned_documents
from crfdm.data.labels.layers import scheme_of
from crfdm.data.labels.type_map import TypeMap
from crfdm.data.tokenization.recutting import ends_inside_words, is_from_text
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.tokenizer import Tokenizer
from crfdm.io.options import ReadOptions
from crfdm.io.reading import read_corpus, read_text
from crfdm.io.summary import log_summary
from crfdm.tagger.model.chain import ChainModel, TemplateModel, require_flat
from crfdm.tagger.tagger import Tagger, chain_of, load
from crfdm.tagger.training.asking.teachers import Teacher

_HUB_NAME = re.compile(r"([\w.-]+)/[\w.-]+")
# A text that is read like another takes these options of reading from its layout.
_IN_A_LAYOUT = ("columns", "label_column", "nested")


@dataclass(frozen=True)
class TextReader:
    """It reads paths with these keywords of `read`, and tokenises text as any `earlier` model does.

    Labelled text gets the types of the `type_map`.
    """

    reading: Mapping[str, Any]
    earlier: TemplateModel | None = None
    type_map: TypeMap | None = None

    def labelled(self, given: Any, like: Corpus | None = None) -> Corpus:
        """Read text to learn from, in the columns of `like` or of the earlier model."""
        if isinstance(given, Corpus):
            return self._mapped(require_tokens(given, "train"))
        # A model that CRF++ trained has no record, and does not know where its label column was.
        example = like or (self.earlier if self.earlier and self.earlier.record else None)
        text = self._read(given, like=example and example.layout, **self.reading)
        log_summary(text := self._mapped(require_tokens(text, "train")))
        return text

    def dev(self, given: Any, like: Corpus | None) -> Corpus:
        if isinstance(given, Corpus):
            return self._mapped(given)
        if like is None:
            return self._mapped(self._read(given, **self.reading))
        reading = {name: value for name, value in self.reading.items() if name not in _IN_A_LAYOUT}
        return self._mapped(self._read(given, like=like.layout, **reading))

    def _mapped(self, text: Corpus) -> Corpus:
        return self.type_map.corpus(text) if self.type_map else text

    def unlabelled(
        self, given: Any, prose: Any, like: Corpus | None, teacher: Teacher | None = None
    ) -> Corpus | None:
        """Join tokenised text and prose, with the columns of `like` or any more that a teacher reads."""
        example = like or self.earlier
        width = 1 if example is None else _width(example)
        model = getattr(teacher, "model", None)
        wider = model if isinstance(model, ChainModel) and (not example or _width(model) > width) else None
        prose_paths = as_paths(prose) if prose else []
        if prose_paths and width > 1:
            raise CrfdmError(
                f"prose has tokens alone, but the training text has {width} columns; "
                "train with `columns=[0]`, or tag the prose into columns and give it as `unlabeled`",
                prose_paths[0],
            )
        texts = [self._tokenized(path, wider or example) for path in paths_in(given)]
        if given is not None and not texts:
            texts = [_not_empty(as_corpus(given))]
        texts += [self._prose(path, like or self.earlier or wider) for path in prose_paths]
        if not texts:
            return None
        shared = min(len(text.columns) for text in texts)
        return Corpus.join([replace(text, columns=text.columns[:shared]) for text in texts])

    def _tokenized(self, path: StrPath, like: Corpus | TemplateModel | None) -> Corpus:
        # `Path.exists` fails on a long sentence.
        if path != "-" and not (os.path.exists(path) or is_member(path)):  # noqa: PTH110
            raise CrfdmError(
                "there is no such file; `unlabeled` takes paths or, in Python, sentences that are lists of "
                'tokens, such as [["Some", "text", "."]]',
                path,
            )
        reading = {"encoding": self.reading.get("encoding"), "prose_remedy": "`unlabeled_text`"}
        text = _not_empty(self._read(path, like=like and like.layout, labeled=False, **reading), path)
        # Nothing else says what any further columns are, and they may well be labels.
        return text if like else replace(text, columns=text.columns[:1])

    def _prose(self, path: StrPath, like: Corpus | TemplateModel | None) -> Corpus:
        example = Tagger(like) if isinstance(like, ChainModel) else like
        example = example.with_layers([]) if isinstance(example, Corpus) else example  # It carries its rules.
        return _not_empty(read_text(path, like=example, encoding=self.reading.get("encoding")), path)

    def _read(self, given: Any, **reading: Any) -> Corpus:
        if not paths_in(given):
            raise CrfdmError(
                "train takes corpora or their paths; crfdm.Corpus.from_sentences makes one of lists"
            )
        rules = None if self.earlier is None else self.earlier.tokenizer_rules
        return read_corpus(
            given, ReadOptions(tokenizer_rules=rules, type_map=self.type_map, **reading), _joined
        )


def _joined(parts: list[Corpus]) -> Corpus:
    """Files of tokens and of spans make a corpus of tokens, unless the spans end inside words."""
    if all(map(is_from_text, parts)) or not any(map(ends_inside_words, parts)):
        return Corpus.join(parts)
    spacing = next(part.spacing for part in parts if is_from_text(part))
    tokenizer = Tokenizer((spacing and spacing.rules) or TokenizerRules())

    def with_spans(part: Corpus) -> Corpus:
        if is_from_text(part) or not (scheme := scheme_of(part.layers, part.offsets)):
            return part
        path = part.place(0)[0]
        documents = [one._replace(path=path) for one in spanned_documents(part, scheme)]
        [text] = tokenize_at_spans([documents], tokenizer, nested=bool(part.further_layers))
        return replace(text, layout=part.layout)

    return Corpus.join(list(map(with_spans, parts)))


def paths_in(given: Any) -> list[StrPath]:
    """Return a path or a list of paths as a list, and nothing for any other value."""
    paths = list(given) if isinstance(given, list | tuple) else [given]
    return paths if all(isinstance(path, str | PathLike) for path in paths) else []


def opened_model(given: Tagger | StrPath, **loading: Any) -> TemplateModel:
    return chain_of(given if isinstance(given, Tagger) else load(given, **loading))


def opened_teacher(given: Teacher | Tagger | StrPath, *, encoding: str | None, device: str | None) -> Teacher:
    if isinstance(given, Teacher):
        return given
    if isinstance(given, str | PathLike) and _is_transformer(given):
        from crfdm.tagger.features.pretrained.classifier import TokenClassifier
        from crfdm.tagger.training.asking.model_teacher import ModelTeacher

        return ModelTeacher(TokenClassifier(fspath(given), device))
    teacher = opened_model(given, encoding=encoding, device=device)
    require_flat(teacher, "be a teacher")
    from crfdm.tagger.model.embedders import with_vector_cache
    from crfdm.tagger.training.asking.model_teacher import ModelTeacher

    return ModelTeacher(with_vector_cache(teacher))


def _is_transformer(teacher: StrPath) -> bool:
    """A folder or the hub's `owner/name` is one, but not a mistyped path of a model file."""
    path, name = Path(teacher), _HUB_NAME.fullmatch(fspath(teacher))
    return path.is_dir() or bool(name and not Path(name[1]).exists() and path.suffix != ".crf")


def _not_empty(text: Corpus, path: StrPath | None = None) -> Corpus:
    if text.token_count == 0:
        message = "the unlabelled text is empty" if path is None else "this unlabelled file has no text"
        raise CrfdmError(message, path or text.place(0)[0])
    return text


def _width(example: Corpus | TemplateModel) -> int:
    return len(example.columns) if isinstance(example, Corpus) else example.featurizer.template.columns_needed
