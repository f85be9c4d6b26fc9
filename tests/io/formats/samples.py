"""The same two sentences in every format, each as the names and texts of its files."""

import csv
import io
import json

TEXTS = ["Zoë Holt left Oslo.", "We sang, too, in San Remo."]
SPANS = [[(0, 8, "PER"), (14, 18, "LOC")], [(17, 25, "LOC")]]
TOKENS = [["Zoë", "Holt", "left", "Oslo", "."], ["We", "sang", ",", "too", ",", "in", "San", "Remo", "."]]
TAGS = [["B-PER", "I-PER", "O", "B-LOC", "O"], ["O", "O", "O", "O", "O", "O", "B-LOC", "I-LOC", "O"]]
TAG_NAMES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]

_MARKED = list(zip(TEXTS, SPANS, strict=True))
_TAGGED = [list(zip(tokens, tags, strict=True)) for tokens, tags in zip(TOKENS, TAGS, strict=True)]


def _lines(lines):
    return "".join(f"{line}\n" for line in lines)


def _json_lines(records):
    return _lines(json.dumps(record, ensure_ascii=False) for record in records)


def _table(delimiter):
    rows = [("Sentence #", "Word", "Tag")]
    for number, pairs in enumerate(_TAGGED, 1):
        rows += [(str(number), f'"{word}"' if word == delimiter else word, tag) for word, tag in pairs]
    return _lines(map(delimiter.join, rows))


def _task(text, spans):
    values = [{"start": a, "end": b, "text": text[a:b], "labels": [label]} for a, b, label in spans]
    results = [{"type": "labels", "to_name": "text", "value": value} for value in values]
    return {"data": {"text": text}, "annotations": [{"result": results}]}


def _task_table():
    writer = csv.writer(table := io.StringIO(), lineterminator="\n")
    writer.writerow(["annotation_id", "id", "label", "text"])
    for number, (text, spans) in enumerate(_MARKED, 1):
        values = [result["value"] for result in _task(text, spans)["annotations"][0]["result"]]
        writer.writerow([number, number, json.dumps(values), text])
    return table.getvalue()


def _brat():
    for name, (text, spans) in zip("ab", _MARKED, strict=True):
        yield f"{name}.ann", _lines(f"T{a}\t{label} {a} {b}\t{text[a:b]}" for a, b, label in spans)
        yield f"{name}.txt", text + "\n"


def _pubtator():
    for number, (text, spans) in enumerate(_MARKED, 1):
        yield from (f"{number}|t|{text}", f"{number}|a|")
        yield from (f"{number}\t{a}\t{b}\t{text[a:b]}\t{label}\tD01" for a, b, label in spans)
        yield ""


def _xml():
    yield "<Notes>"
    for text, spans in _MARKED:
        for a, b, label in reversed(spans):
            text = text[:a] + " ".join(f"<{label}>{word}</{label}>" for word in text[a:b].split()) + text[b:]
        yield f"  <Note>{text}</Note>"
    yield "</Notes>"


def _webanno():
    yield from ("#FORMAT=WebAnno TSV 3.3", "#T_SP=dkpro.NamedEntity|identifier|value", "")
    text, end = " ".join(TEXTS), 0
    for number, pairs in enumerate(_TAGGED, 1):
        yield from ("", f"#Text={TEXTS[number - 1]}")
        for index, (word, tag) in enumerate(pairs, 1):
            start = text.index(word, end)
            end = start + len(word)
            mark = f"[{number}]" * (word != "Oslo")
            cells = "_\t_" if tag == "O" else f"*{mark}\t{tag[2:]}{mark}"
            yield f"{number}-{index}\t{start}-{end}\t{word}\t{cells}\t"


FILES = {
    "csv": {"a.csv": _table(",")},
    "tsv": {"a.tsv": _table("\t")},
    "label-studio": {"a.json": json.dumps([_task(*one) for one in _MARKED], indent=1, ensure_ascii=False)},
    "label-studio-csv": {"a.csv": _task_table()},
    "gliner": {
        "a.jsonl": _json_lines(
            {"tokenized_text": tokens, "ner": spans}
            for tokens, spans in zip(TOKENS, [[[0, 1, "PER"], [3, 3, "LOC"]], [[6, 7, "LOC"]]], strict=True)
        )
    },
    "doccano": {"a.jsonl": _json_lines({"text": t, "label": spans, "Comments": []} for t, spans in _MARKED)},
    "prodigy": {
        "a.jsonl": _json_lines(
            {
                "text": t,
                "spans": [{"start": a, "end": b, "label": c} for a, b, c in spans],
                "answer": "accept",
            }
            for t, spans in _MARKED
        )
    },
    "spacy": {"a.json": json.dumps([[text, {"entities": spans}] for text, spans in _MARKED])},
    "numbered": {
        "a.jsonl": _json_lines(
            {"tokens": tokens, "ner_tags": list(map(TAG_NAMES.index, tags))}
            for tokens, tags in zip(TOKENS, TAGS, strict=True)
        )
    },
    "brat": dict(_brat()),
    "pubtator": {"a.txt": _lines(_pubtator())},
    "webanno": {"a.tsv": _lines(_webanno())},
    "seq": {"seq.in": _lines(map(" ".join, TOKENS)), "seq.out": _lines(map(" ".join, TAGS))},
    "iob": {"a.iob": _lines(" ".join(map("|".join, pairs)) for pairs in _TAGGED)},
    "xml": {"a.xml": _lines(_xml())},
}


def written(format, folder, change=str.encode):
    """The one file of this format, or the folder where it has several."""
    folder.mkdir(exist_ok=True)
    for name, text in FILES[format].items():
        (folder / name).write_bytes(change(text))
    return folder if len(FILES[format]) > 1 else folder / name
