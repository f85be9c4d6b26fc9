"""spaCy's small NER pipeline, trained by its own command with its own suggested settings."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import spacy
from spacy.tokens import Doc, DocBin

import crfdm
from benchmarks.figures import seconds

# As `spacy convert` suggests, so that the model learns to end an entity with its sentence.
_SENTENCES_A_DOC = 10


def docs_of(text: crfdm.Corpus, vocab: Any, *, labelled: bool) -> list[Doc]:
    docs, tokens, labels = [], text.tokens, text.labels
    for first in range(0, len(text), _SENTENCES_A_DOC):
        words, tags = (
            [cell for row in rows[first : first + _SENTENCES_A_DOC] for cell in row]
            for rows in (tokens, labels)
        )
        starts = [t == 0 for row in tokens[first : first + _SENTENCES_A_DOC] for t in range(len(row))]
        docs.append(Doc(vocab, words, sent_starts=starts, ents=tags if labelled else None))
    return docs


def trained(
    language: str, train: crfdm.Corpus, dev: crfdm.Corpus, folder: Path, flags: str = ""
) -> tuple[Any, float]:
    """The pipeline that was best on the dev text, and the seconds that training took, with any flags."""
    for name, text in (("train", train), ("dev", dev)):
        DocBin(docs=docs_of(text, spacy.blank(language).vocab, labelled=True)).to_disk(
            folder / f"{name}.spacy"
        )

    def run(command: str) -> None:
        words = [sys.executable, "-m", "spacy", *command.split()]
        subprocess.run(words, cwd=folder, check=True, stdout=sys.stderr)

    run(f"init config config.cfg --lang {language} --pipeline ner --optimize efficiency")
    taken = seconds(
        run, f"train config.cfg --output . --paths.train train.spacy --paths.dev dev.spacy {flags}"
    )
    return spacy.load(folder / "model-best"), taken


def tag(pipeline: Any, text: crfdm.Corpus) -> list[list[str]]:
    docs = pipeline.pipe(docs_of(text, pipeline.vocab, labelled=False))
    tags = (
        f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type_ else "O" for doc in docs for token in doc
    )
    return [[next(tags) for _ in words] for words in text.tokens]
