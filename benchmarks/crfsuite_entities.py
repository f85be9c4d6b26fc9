"""What a competent user of python-crfsuite would write to find entities in prose.

python -m benchmarks.crfsuite_entities FILE MODEL
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pycrfsuite

TOKEN = re.compile(r"\w+(?:[-'.]\w+)*|[^\w\s]")


def shape(word: str) -> str:
    return "Xx" if word.istitle() else "X" if word.isupper() else "d" if word.isdigit() else "x"


def windows(words: list[str]) -> Iterator[tuple[str, ...]]:
    """Each word, five lower-cased words around it, and three shapes."""
    low, form = (["<", "<", *map(spell, words), ">", ">"] for spell in (str.lower, shape))
    return zip(words, low, low[1:], low[2:], low[3:], low[4:], form[1:], form[2:], form[3:], strict=False)


def as_dicts(words: list[str]) -> list[dict[str, Any]]:
    """Nearly the features of the `ner` template, in the form that sklearn-crfsuite's tutorial teaches."""
    return [
        {
            "bias": 1.0, "w": word, "l-2": a, "l-1": b, "l": c, "l+1": d, "l+2": e, "l-1l": f"{b} {c}",
            "ll+1": f"{c} {d}", "p1": word[:1], "p2": c[:2], "p3": c[:3], "p4": c[:4], "p5": c[:5],
            "s1": c[-1:], "s2": c[-2:], "s3": c[-3:], "s4": c[-4:], "s5": c[-5:], "h-1": f, "h": g, "h+1": h,
            "h-1h": f"{f} {g}", "hh+1": f"{g} {h}", "l-1h": f"{b} {g}", "hl+1": f"{g} {d}",
        }
        for word, a, b, c, d, e, f, g, h in windows(words)
    ]  # fmt: skip


def as_strings(words: list[str]) -> list[list[str]]:
    """The same features in the form that the peer reads fastest."""
    return [
        [
            "bias", f"w{word}", f"a{a}", f"b{b}", f"c{c}", f"d{d}", f"e{e}", f"f{b} {c}", f"g{c} {d}",
            f"1{word[:1]}", f"2{c[:2]}", f"3{c[:3]}", f"4{c[:4]}", f"5{c[:5]}",
            f"6{c[-1:]}", f"7{c[-2:]}", f"8{c[-3:]}", f"9{c[-4:]}", f"0{c[-5:]}",
            f"h{f}", f"i{g}", f"j{h}", f"k{f} {g}", f"l{g} {h}", f"m{b} {g}", f"n{g} {d}",
        ]
        for word, a, b, c, d, e, f, g, h in windows(words)
    ]  # fmt: skip


def train(sentences: list[list[str]], labels: list[list[str]], model: Path) -> None:
    trainer = pycrfsuite.Trainer("pa", {"max_iterations": 10}, verbose=False)
    for words, tags in zip(sentences, labels, strict=True):
        trainer.append(as_strings(words), tags)
    trainer.train(str(model))


def tag(path: str, model: str) -> None:
    """Write a line of JSON for each line of text."""
    tagger = pycrfsuite.Tagger()
    tagger.open(model)
    with Path(path).open(encoding="utf-8") as lines:
        for line in lines:
            tokens, spans, before = list(TOKEN.finditer(line)), list[list[Any]](), "O"
            for token, label in zip(tokens, tagger.tag(as_strings([one[0] for one in tokens])), strict=True):
                if label[0] == "I" and label[2:] == before[2:]:
                    spans[-1][1] = token.end()
                elif label != "O":
                    spans.append([*token.span(), label[2:]])
                before = label
            entities = [{"start": a, "end": b, "text": line[a:b], "label": kind} for a, b, kind in spans]
            print(json.dumps({"text": line[:-1], "entities": entities}, ensure_ascii=False))


if __name__ == "__main__":
    tag(*sys.argv[1:])
