"""`# global.columns`, the comment with which CoNLL-U Plus names a file's columns."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from crfdm.base.errors import CrfdmError
from crfdm.base.wording import listed
from crfdm.data.corpus import Layout
from crfdm.data.labels.grammar import POSSIBLE_TAG, TYPED_TAG
from crfdm.io.columns.headings import LABEL, PLACE, TOKEN

CONLLU_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
DECLARATION = re.compile(r"\ufeff?#\s*global\.columns\s*=(.*)")

_ENTITIES = re.compile(r"(?:.*:)?(?:ner?|entity)")


def declared_names(lines: Iterable[str]) -> tuple[str, ...]:
    """The names in lower case, if one of the comments that open the file has them."""
    found = map(DECLARATION.match, takewhile(lambda line: line.startswith("#"), lines))
    return next((tuple(match[1].lower().split()) for match in found if match), ())


def field_names(layout: Layout) -> tuple[str, ...]:
    """The fields of CoNLL-U, or those that the file had in their place."""
    return layout.keys if layout.format == "conllu" and layout.keys else CONLLU_FIELDS


def usual_label(names: Sequence[str], rows: Sequence[Sequence[str]], *, must_be_sure: bool) -> int:
    """The column of the labels, if nobody chose one.

    A project adds columns for what it annotates, so those come before UPOS. Among them, chunk tags come
    first, and then a name such as NE.
    """
    free = [n for n, name in enumerate(names) if not (TOKEN.fullmatch(name) or PLACE.fullmatch(name))]
    own = [n for n in free if names[n] not in CONLLU_FIELDS]
    chunked = [n for n in own if _are_chunk_tags([row[n] for row in rows if len(row) == len(names)])]
    named = [n for n in own if _ENTITIES.fullmatch(names[n])] or [n for n in own if LABEL.fullmatch(names[n])]
    likeliest = [n for n in chunked if n in named] or chunked or named or own
    if must_be_sure and likeliest[1:]:
        candidates = listed(names[n].upper() for n in likeliest)
        raise CrfdmError(f"any of {candidates:.200} may hold the labels; name one with `label_column`")
    return (likeliest or [n for n in free if names[n] == "upos"] or free or [len(names) - 1])[-1]


def _are_chunk_tags(cells: Sequence[str]) -> bool:
    tags = [cell for cell in cells if cell not in ("_", "*")]
    fitting = sum(bool(POSSIBLE_TAG.fullmatch(tag)) for tag in tags)
    return any(map(TYPED_TAG.fullmatch, tags)) and 2 * fitting > len(tags)
