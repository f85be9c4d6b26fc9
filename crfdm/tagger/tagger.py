"""The public face of a trained chain model."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, BinaryIO, overload

from crfdm.base import limits
from crfdm.base.atomic import check_writable, identity, names_a_folder
from crfdm.base.checks import as_list, as_paths, whole_number
from crfdm.base.container import unpickled_container
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.executor import Executor
from crfdm.base.memory import without_cached
from crfdm.base.sink import open_output
from crfdm.base.wording import counted
from crfdm.data.corpus import Corpus, Layout, Sentences, as_corpus
from crfdm.data.documents import Documents
from crfdm.data.labels.type_map import TypeMap, TypeNames
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.tokenizer import Tokenizer
from crfdm.io.folders import files_in
from crfdm.io.options import ReadOptions, with_reading_keywords
from crfdm.io.parsed_records import ParsedRecord, ParsedRecords
from crfdm.io.tagged_text import TaggedText
from crfdm.io.text_columns import TaggedTexts, texts_and_rows
from crfdm.tagger import drift, inspection
from crfdm.tagger.decoding.entities import annotated, parsed_records, tagged_texts, with_predictions
from crfdm.tagger.decoding.prediction import PredictOptions, predict
from crfdm.tagger.decoding.probabilities import LabelMarginals
from crfdm.tagger.model.chain import TemplateModel, require_flat, tagging_tokenizer
from crfdm.tagger.model.record import RECORD_KEYS
from crfdm.tagger.model.records import field_types
from crfdm.tagger.model.storage import load_model, model_bytes, model_from, save_model
from crfdm.tagger.redaction import THRESHOLD

if TYPE_CHECKING:
    from crfdm.data.rules import RowRule
    from crfdm.data.terms import TermSources
    from crfdm.tagger.decoding.one_sentence import SentenceTaggers
    from crfdm.tagger.drift import Drift
    from crfdm.tagger.inspection.explanation import Explanation
    from crfdm.tagger.inspection.overview import Overview


class Tagger:
    """A trained model, from `train` or `load`. Any number of threads may use it at once."""

    def __init__(self, model: TemplateModel) -> None:
        self._model = model

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the model file, which names no class, and the device of any encoder."""
        device = getattr(self._model.embedder, "device", None)
        return without_cached(self) | {"_model": {"file": model_bytes(self._model), "device": device}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from crfdm.old_pickles.models import tagger_state

        saved = state["_model"] if isinstance(state["_model"], dict) else tagger_state(state["_model"])
        vars(self).update(state)
        self._model = model_from(unpickled_container(saved["file"]), device=saved["device"])

    @cached_property
    def _one_sentence(self) -> "SentenceTaggers":
        from crfdm.tagger.decoding.one_sentence import SentenceTaggers

        return SentenceTaggers(self._model)

    def __repr__(self) -> str:
        states, attributes = len(self._model.codec.states), self._model.featurizer.unary.size
        return f"<Tagger of {counted(states, 'state')}, {counted(attributes, 'attribute')}>"

    @property
    def layout(self) -> Layout:
        """How the training file was read. `read(path, like=tagger.layout)` reads another alike."""
        return self._model.layout

    @property
    def _tokenizer_rules(self) -> TokenizerRules:
        return self._model.tokenizer_rules

    def _tokenizer(self, pretokenized: bool = False) -> Tokenizer:
        return tagging_tokenizer([self._model], pretokenized)

    @property
    def labels(self) -> list[str]:
        """The labels that the tagger can give, written as in its training corpus."""
        codec, forced = self._model.codec, self._model.forced
        labels, scheme = list(LabelMarginals(codec).labels), codec.scheme
        for kind in (kind for kind in (forced.types if forced else ()) if kind not in codec.types):
            labels += [scheme.label(role, kind) for role in scheme.roles] if scheme else [kind]
        return labels

    @property
    def types(self) -> list[str]:
        """The types of entity, or the plain classes, that `tag_text` can give."""
        return self._model.types

    @property
    def record(self) -> dict[str, Any]:
        """How the model was trained: the corpus's size, the options, and any dev score. CRF++ keeps none."""
        keywords = {key: name for name, key in RECORD_KEYS.items()}
        record = {keywords.get(key, key): deepcopy(value) for key, value in self._model.record.items()}
        return {key: value for key, value in record.items() if key != "sources"}

    @property
    def identity(self) -> dict[str, Any]:
        """What the model is: the SHA-256 `digest` of its file, its pretrained `vectors`, and its `sources`.

        The sources are the kinds of text and label that it learnt from. An older model has None for them.
        """
        from hashlib import sha256

        origin = getattr(self._model.embedder, "origin", None)
        digest = sha256(model_bytes(self._model).data).hexdigest()
        sources = deepcopy(self._model.record.get("sources"))
        return {"digest": digest, "vectors": origin and origin.name, "sources": sources}

    @property
    def template(self) -> list[str]:
        """The lines of the template that makes its features."""
        return [line.text for line in self._model.featurizer.template.lines]

    @property
    def constraints(self) -> "list[RowRule]":
        """The rules that each record keeps to, whether training was given them or learnt them."""
        return list(self._model.records.rules)

    def forcing(self, force: "TermSources", *, encoding: str | None = None) -> "Tagger":
        """A tagger that also always tags these terms and `/regular expressions/`, and decodes the rest.

        `force` is a file, `TYPE=FILE`, a dict from term to type, or a list of those.
        """
        from crfdm.data.forcing import read_forced

        require_flat(self._model, "take `force`")
        forced = read_forced(force, self._model.forced, encoding or "utf-8")
        return Tagger(replace(self._model, forced=forced))

    def _type_map(self, map_types: TypeNames | None) -> TypeMap | None:
        if type_map := TypeMap.of(map_types):
            type_map.numbering(self.types, are_classes=self._model.codec.scheme is None)
            type_map.check()
        return type_map

    def tag(
        self,
        sentences: Sentences,
        *,
        min_confidence: float | None = None,
        map_types: TypeNames | None = None,
        keep_labels: bool = False,
        constraints: Any = None,
        threads: int | None = None,
        scheduler: Any = None,
    ) -> list[list[str]]:
        """The best labels for a corpus, or for lists of tokens: strings, or tuples of columns.

        Args:
            min_confidence: Leave out entities that are less probable. A doubtful plain class becomes `?`.
            map_types: Rename, merge or drop types, as `{"GPE": "LOC", "MISC": None}` does.
            keep_labels: Keep the corpus's own labels, and decode those that are `?` or a choice `A|B`.
            constraints: Rules, or their file, that bound each type's share of all these tokens, or else
                the entities of each sentence. They take the place of the model's own.
            threads, scheduler: How many threads, or which Dask cluster, share the work.
        """
        is_plain = (
            min_confidence is map_types is constraints is threads is scheduler is None and not keep_labels
        )
        if is_plain and (quick := self._one_sentence.own) and (labels := quick.labels(sentences)):
            return [labels]
        corpus, model, executor = as_corpus(sentences), self._model, Executor(threads, scheduler)
        _check_compatible(keep_labels, constraints, map_types)
        if constraints is not None:
            from crfdm.tagger.decoding.scored_text import constrained_model

            model = constrained_model(model, corpus, constraints)
        options = PredictOptions(
            keep_labels=keep_labels, min_confidence=min_confidence, type_map=self._type_map(map_types)
        )
        return predict(model, corpus, options, executor).labels.split(corpus.offsets)

    @overload
    def tag_text(  # type: ignore[overload-overlap]
        self,
        text: str,
        *,
        pretokenized: bool = ...,
        min_confidence: float | None = ...,
        map_types: TypeNames | None = ...,
        after: Sequence["Tagger"] = ...,
    ) -> TaggedText: ...

    @overload
    def tag_text(
        self,
        text: Iterable[str | None],
        *,
        pretokenized: bool = ...,
        min_confidence: float | None = ...,
        map_types: TypeNames | None = ...,
        after: Sequence["Tagger"] = ...,
        documents: Iterable[object] | None = ...,
    ) -> TaggedTexts: ...

    def tag_text(
        self,
        text: str | Iterable[str | None],
        *,
        pretokenized: bool = False,
        min_confidence: float | None = None,
        map_types: TypeNames | None = None,
        after: Sequence["Tagger"] = (),
        documents: Iterable[object] | None = None,
    ) -> TaggedText | TaggedTexts:
        """Find the entities in a string, or in each of several. It is tokenised as the training corpus was.

        Args:
            text: A string gives a `TaggedText`. A list or a column of a data frame gives `TaggedTexts`,
                in which a missing value counts as an empty string.
            pretokenized: A string is one sentence, with spaces between its tokens.
            min_confidence: Leave out entities that are less probable.
            map_types: As for `tag`.
            after: Taggers to run first. Each adds a column, such as the parts of speech for a chunker.
            documents: The name or number of each string's document, if a document has several strings.
        """
        lines, rows = texts_and_rows(text)
        is_plain = len(lines) == 1 and min_confidence is map_types is documents is None and not after
        if (
            is_plain
            and (quick := self._one_sentence.own)
            and (tagged := quick.tagged(lines[0], pretokenized))
        ):
            results = [tagged]
        else:
            models = [chain_of(tagger) for tagger in (*after, self)]
            tokenized = seen = tagging_tokenizer(models, pretokenized).split(lines)
            if documents is not None:
                whole = Documents.named(documents, tokenized.required_documents().bounds, "string")
                seen = replace(tokenized, documents=whole)
            options = PredictOptions(
                min_confidence=min_confidence, entities=True, type_map=self._type_map(map_types)
            )
            results = tagged_texts(
                tokenized, predict(self._model, with_predictions(seen, models[:-1]), options)
            )
        return results[0] if isinstance(text, str) else TaggedTexts(results, rows)

    @overload
    def parse(self, text: str, *, after: Sequence["Tagger"] = ...) -> ParsedRecord: ...  # type: ignore[overload-overlap]

    @overload
    def parse(self, text: Iterable[str | None], *, after: Sequence["Tagger"] = ...) -> ParsedRecords: ...

    def parse(
        self, text: str | Iterable[str | None], *, after: Sequence["Tagger"] = ()
    ) -> ParsedRecord | ParsedRecords:
        """Split a record, such as an address, into its fields. They are the entities of `tag_text`, by type.

        With plain classes, neighbours of one class are one field, and `O` is none.

        Args:
            text: A string gives a `ParsedRecord`. A list or a column of a data frame gives `ParsedRecords`,
                in which a missing value counts as an empty string.
            after: Taggers to run first. Each adds a column.
        """
        lines, rows = texts_and_rows(text)
        quick = self._one_sentence.own if len(lines) == 1 and not after else None
        if quick and (record := quick.parsed(lines[0])) is not None:
            records = [record]
        else:
            models = [chain_of(tagger) for tagger in (*after, self)]
            corpus = tagging_tokenizer(models).split(lines)
            records = parsed_records(self._model, with_predictions(corpus, models[:-1]), corpus)
        if isinstance(text, str):
            return records[0]
        return ParsedRecords(records, field_types(self.types, self._model.codec), rows)

    @overload
    def redact(self, text: str, **options: Any) -> str: ...

    @overload
    def redact(self, text: Iterable[str | None], **options: Any) -> list[str]: ...

    def redact(  # type: ignore[misc]
        self,
        text: str | Iterable[str | None],
        *,
        threshold: float = THRESHOLD,
        style: str = "type",
        format: str | None = None,
        builtin: bool = True,
        force: "TermSources | None" = None,
    ) -> str | list[str]:
        """Replace the entities in a string, or in each of several, and keep every other character.

        Each string is a document, in which a name that is hidden once is hidden throughout.

        Args:
            threshold: Hide a token whose probability of being in any entity is higher.
            style: `type` writes `[PER]`, `mask` a star for each character, and `number` the same `[PER-1]`
                for each mention of a name.
            format: `text`, `html`, `json` or `csv`, whose markup stays whole. By default the text decides.
            builtin: Also hide e-mail addresses, phone numbers, IP addresses, cards and IBANs by their form.
            force: Terms and `/regular expressions/` to hide as well, as for `forcing`.
        """
        from crfdm.tagger.redaction.redactor import Redactor

        return Redactor(self._model, threshold, style, format, builtin, force).strings(text)

    def annotate(self, corpus: Corpus) -> Corpus:
        """A copy of a corpus with this tagger's entities in place of its own, in all their layers.

        Labelled documents are tokenised afresh, as in `tag_text`, so
        `score(gold, tagger.annotate(gold))` is what `crfdm eval -m` gives.
        """
        return annotated(self._model, as_corpus(corpus))

    @with_reading_keywords(but="nested")
    def tag_file(
        self,
        paths: StrPath | Iterable[StrPath],
        output: StrPath | BinaryIO = "-",
        *,
        text: bool = False,
        pretokenized: bool = False,
        documents: bool = False,
        format: str | None = None,
        after: Sequence["Tagger"] = (),
        keep_labels: bool = False,
        constraints: Any = None,
        confidence: bool = False,
        min_confidence: float | None = None,
        map_types: TypeNames | None = None,
        marginals: bool = False,
        nbest: int | None = None,
        threads: int | None = None,
        scheduler: Any = None,
        **reading: Any,
    ) -> None:
        """Stream one file or several through the tagger, as `crfdm tag` does. Memory does not grow with them.

        Args:
            paths: Files or folders, in any format that `read` takes, or of plain text.
                `-` is standard input.
            output: A binary stream, or a file to replace once it is whole. `-` is standard output.
                A folder, or a name that ends with a slash, gets a file for each input file that is not yet
                finished. A cluster's workers then read and write the files themselves.
            text: The files are plain text, a sentence or a paragraph a line.
            pretokenized: They are plain text, a sentence a line, with spaces between the tokens.
            documents: They are plain text, a document a file. Lines are joined up to a blank line.
            format: A name that `crfdm tag --format` takes, such as `conll`, `jsonl` or `html`.
                By default the output's name or the input decides.
            after: Taggers to run first. Each adds a column.
            keep_labels, constraints, min_confidence, map_types, threads, scheduler: As for `tag`.
                Constraints hold for all the files together, so the whole text is then kept in memory.
            confidence: Add a column with the probability of each whole entity.
            marginals: Add every label's probability at each token.
            nbest: Add this many of each sentence's best labellings, with their probabilities.
        """
        is_text, executor = text or pretokenized or documents, Executor(threads, scheduler)
        to_folder = names_a_folder(output)
        files = as_paths(paths) if to_folder else files_in(paths, as_text=is_text)
        _check_compatible(keep_labels, constraints, map_types)
        name = output if isinstance(output, str | PathLike) else ""
        models = tuple(map(chain_of, (*after, self)))
        from crfdm.tagger.files.streaming import FileTagging

        tagging = FileTagging(
            models=models,
            paths=files,
            options=PredictOptions(
                keep_labels=keep_labels,
                min_confidence=min_confidence,
                confidence=confidence,
                marginals=marginals,
                nbest=nbest,
                type_map=self._type_map(map_types),
            ),
            is_text=is_text,
            documents=documents,
            pretokenized=pretokenized,
            format=format,
            output_name=name,
            constraints=constraints,
            reading=ReadOptions(
                like=models[0].layout,
                labeled=keep_labels,
                prose_remedy="`text=True`",
                every_record=True,
                **reading,
            ),
        )
        if to_folder:
            from crfdm.tagger.files.folder_job import tag_into_folder

            tag_into_folder(tagging, executor)
            return
        if name not in ("", "-"):
            check_writable(name, map(identity, files))
        with open_output(output) as stream:
            tagging.write(stream, executor)

    def marginals(
        self, sentences: Sentences, *, map_types: TypeNames | None = None
    ) -> list[list[dict[str, float]]]:
        """Every label's probability at each token of each sentence."""
        options = PredictOptions(marginals=True, type_map=self._type_map(map_types))
        prediction = predict(self._model, as_corpus(sentences), options)
        return prediction.marginal_dicts(prediction.marginal_labels, prediction.paths.marginals.T)

    def nbest(
        self, sentences: Sentences, n: int, *, map_types: TypeNames | None = None
    ) -> list[list[tuple[list[str], float]]]:
        """Each sentence's `n` best lists of labels with their probabilities, or all if it has fewer."""
        options = PredictOptions(
            nbest=whole_number("n", n, 1, limits.PATHS), type_map=self._type_map(map_types)
        )
        prediction = predict(self._model, as_corpus(sentences), options)
        return prediction.nbest_lists(path.labels for path in prediction.ranked)

    def drift(
        self, sentences: Sentences, *, reference: Sentences | None = None, plot: StrPath | None = None
    ) -> "Drift":
        """Whether a text is unlike the one that the model was made for, as `crfdm drift` says.

        Args:
            reference: Text to compare with. A model that keeps no sample, such as one of CRF++, needs it.
            plot: A .png, .svg or .pdf file in which to draw the comparison.
        """
        usual = None if reference is None else as_corpus(reference)
        return drift.drift_of(self._model, as_corpus(sentences), usual, plot)

    def inspect(
        self, labels: Iterable[str] = (), *, top: int = 10, text: str | Sentences | None = None
    ) -> "Overview":
        """How the model was trained, its transitions and its strongest features, as `crfdm inspect` shows.

        Args:
            labels: List only the features of these types, classes or states.
            top: The length of each list.
            text: Plain text, a corpus or lists of tokens. Its rare features are listed with the common ones.
        """
        named = [labels] if isinstance(labels, str) else as_list("`labels` is", labels, "labels")
        facts = {name: value for name, value in self.identity.items() if value}
        corpus = None if text is None else self._corpus_of(text)
        return inspection.template_overview(self._model, facts, named, whole_number("top", top, 1), corpus)

    def explain(
        self,
        text: str | Sentences,
        token: str | None = None,
        *,
        line: int | None = None,
        versus: str | None = None,
        top: int = 10,
    ) -> list["Explanation"]:
        """Say why a token got its label. With no `token` or `line`, explain each entity's first token.

        Args:
            text: Plain text, a corpus or lists of tokens.
            token, line: Explain the first token that is this word, and is on this line of the corpus's file.
            versus: The type, class or state to compare with. By default it is the runner-up.
            top: The most reasons to print on each side.
        """
        corpus = self._corpus_of(text)
        return inspection.explanations(self._model, corpus, token, line, versus, whole_number("top", top, 1))

    def _corpus_of(self, text: str | Sentences) -> Corpus:
        return self._tokenizer().split([text]) if isinstance(text, str) else as_corpus(text)

    def cleaned(self, text: Sentences | None = None) -> "Tagger":
        """Return a tagger without the rare names and numbers of its training text, as `crfdm clean` does.

        Args:
            text: The training text, which shows what is common. Without it no feature keeps its name.
        """
        from crfdm.tagger.model.concealing import cleaned

        return Tagger(cleaned(self._model, [] if text is None else [as_corpus(text)]))

    def save(self, path: StrPath) -> None:
        """Write the model file. An earlier file is replaced only once the new one is whole."""
        save_model(self._model, path)


def load(
    path: StrPath, *, encoding: str | None = None, encoder: StrPath | None = None, device: str | None = None
) -> Tagger:
    """Open a model of crfdm's or of CRF++'s.

    Args:
        encoding: The encoding of a CRF++ model's strings, if it is not UTF-8.
        encoder: A folder with the encoder that the model was trained on, in place of the hub's.
        device: Where PyTorch runs that encoder.
    """
    return Tagger(load_model(path, encoding=encoding, encoder=encoder, device=device))


def chain_of(source: Tagger | StrPath, *, device: str | None = None) -> TemplateModel:
    """The trained chain of a tagger, or of a model file."""
    return source._model if isinstance(source, Tagger) else load_model(source, device=device)


def _check_compatible(keep_labels: bool, constraints: Any, map_types: TypeNames | None) -> None:
    if keep_labels and map_types:
        raise CrfdmError("`map_types` could change labels that `keep_labels` keeps; give one of them")
    if keep_labels and constraints is not None:
        raise CrfdmError("kept labels could break the constraints; give `keep_labels` or `constraints`")
