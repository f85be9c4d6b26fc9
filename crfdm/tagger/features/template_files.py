"""Templates by name or path, with their lexicons."""

import os
import re
from collections import defaultdict
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.source import decoded_lines
from crfdm.data.corpus import Corpus
from crfdm.tagger.features.lexicon import Lexicon
from crfdm.tagger.features.template import Template, TemplateLine

if TYPE_CHECKING:
    from crfdm.data.terms import Terms

BUILT_IN = ("ner", "chunking", "pos", "cjk")
# About half of the words of Chinese are one character long, and text that is cut into characters has 0.9.
_MOSTLY, _WORDS_COUNTED = 0.75, 3000


def load_template(source: StrPath | Template, encoding: str = "utf-8") -> Template:
    """Read a built-in template or a file. A lexicon's path is relative to its template."""
    if isinstance(source, Template):
        return source
    if source in BUILT_IN:
        return Template.parse(_built_in_lines(str(source)), str(source))
    path = Path(source)
    if not path.exists():
        raise CrfdmError(f"no such template; name a file or one of {', '.join(BUILT_IN)}", source)
    template = Template.parse((text for _, text in decoded_lines(path, encoding)), os.fspath(source))
    lexicons = {}
    for line in template.lines:
        for macro in line.macros:
            if macro.name == "lexicon" and (name := str(macro.argument)) not in lexicons:
                lexicons[name] = _read_lexicon(path.parent / name, encoding, template, line)
    return replace(template, lexicons=lexicons)


def _built_in_lines(name: str) -> list[str]:
    """The wheel carries the templates inside the package, and a checkout beside it. Either may be zipped."""
    package: Any = files("crfdm")
    for parent in (package, package.parent):
        if (file := parent / "feature_templates" / f"{name}.template").is_file():
            return file.read_text("utf-8").splitlines()
    raise CrfdmError(
        "this copy of crfdm lacks the built-in templates; put the folder feature_templates in it or beside it"
    )


def _read_lexicon(path: Path, encoding: str, template: Template, line: TemplateLine) -> Lexicon:
    if not path.is_file():
        raise CrfdmError(f"there is no lexicon file {path}", template.name, line.number, line.text)
    entries = []
    for number, text in decoded_lines(path, encoding):
        if "\t" in text.strip():
            raise CrfdmError("a lexicon has one entry a line, and no further columns", path, number, text)
        entries.append(text)
    lexicon = Lexicon(entries)
    if len(lexicon.entries) > 1 and any(all(mark in entry for entry in lexicon.entries) for mark in ",;"):
        warn(
            "every entry holds a comma or a semicolon, but a lexicon has no columns: each line is one entry",
            path,
        )
    if not lexicon.entries:
        raise CrfdmError("the lexicon is empty; give it one word or phrase a line", path)
    return lexicon


def template_for(corpus: Corpus, template: StrPath | Template | None) -> Template:
    """The template that is named, or the default for this corpus."""
    return load_template(template or default_template(corpus), corpus.layout.template_encoding)


def default_template(corpus: Corpus) -> str:
    """Choose by the tokens: a single character has no affixes, and says little without its neighbours."""
    return "cjk" if character_share(corpus) > _MOSTLY else "ner"


def character_share(corpus: Corpus) -> float:
    """The share of the tokens with a letter that have only one. Combining marks are not letters."""
    words = corpus.columns[0]
    counts = np.bincount(words.ids, minlength=len(words.values))
    # The commonest words hold most of the tokens, and spare a pass over all the others.
    common = np.argsort(-counts, kind="stable")[:_WORDS_COUNTED]
    letters = np.array([sum(map(str.isalpha, words.values[word])) for word in common.tolist()])
    unseen = corpus.token_count - counts[common].sum()
    return float(counts[common][letters == 1].sum() / max(counts[common][letters > 0].sum() + unseen, 1))


def with_term_lines(template: Template, terms: "Terms") -> Template:
    """The template, with a lexicon for each type of term. Each line is repeated, so that it counts twice."""
    entries = defaultdict[str, list[str]](list)
    for term, kind in terms.entries:
        entries[re.sub(r"[^\w-]", "_", kind) + "-terms"].append(term)
    lines = [f'U{name}:%lexicon[0,0,"{name}"]' for name in sorted(entries) for _ in range(2)]
    added = (
        line._replace(number=template.lines[-1].number + line.number) for line in Template.parse(lines).lines
    )
    lexicons = {name: Lexicon(own) for name, own in entries.items()}
    return replace(template, lines=(*template.lines, *added), lexicons=template.lexicons | lexicons)
