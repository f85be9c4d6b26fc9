"""Tables, brat, PubTator, WebAnno TSV, seq.in with seq.out, spaCy's IOB, inline XML, and the shapes of JSON.

The first byte chooses the format, and the second the options. A NUL parts the two files of a pair.
"""

from crfdm.io.reading import read
from tests.fuzz.common import saved
from tests.io.formats.samples import FILES, TAG_NAMES

FORMATS = list(FILES)
READERS = {"tsv": "csv", "numbered": "jsonl", "label-studio-csv": "label-studio", "gliner": "jsonl"}
OPTIONS = [{}, {"nested": True}, {"labeled": False}, {"input_format": None}]

_HARDER = {
    "brat": "T1\tX 0 2;5 6\t😀a c\nT2\tY 0 4\t😀a b\nR1\tR Arg1:T1 Arg2:T2\n\0😀a b\nc",
    "webanno": "#FORMAT=WebAnno TSV 3.2\n#T_SP=a.B|c\n#T_RL=d|e|BT_a.B\n\n#Text=😀ab \\[\n"
    "1-1\t0-4\t😀ab\tX[1]|*[2]\t_\t_\n1-1.1\t2-3\ta\tY\\_\t_\t_\n1-2\t5-6\t\\[\tX[1]\tz\t1-1\n",
    "csv": 'sep=;\n# A note\ndoc;id;word;pos;tag\na;1;"""";P;O\n;;";";P;B-X\n\nb;1;c;N;?\n',
    "iob": "a|b|N|B-X ||P|O\n",
    "xml": '<?xml version="1.0"?><!DOCTYPE dataset><dataset><sequence>\n <a>😀 b </a>'
    '<a apart="true">&amp;</a><c/><!-- d --></sequence><sequence xml:space="preserve"> '
    "<O>e</O><f><![CDATA[<]]></f></sequence></dataset>",
}


def seeds(folder):
    texts = [(format, "\0".join(list(files.values())[:2])) for format, files in FILES.items()]
    return [
        bytes([FORMATS.index(format), options]) + text.encode()
        for format, text in [*texts, *_HARDER.items()]
        for options in range(len(OPTIONS))
    ]


def run(data, folder):
    format, options = FORMATS[sum(data[:1]) % len(FORMATS)], OPTIONS[sum(data[1:2]) % len(OPTIONS)]
    (own := folder / format).mkdir(exist_ok=True)
    parts = data[2:].partition(b"\0")[::2]
    path, *_ = [saved(part, own, name) for part, name in zip(parts, FILES[format], strict=False)]
    corpus = read(path, tag_names=TAG_NAMES, **{"input_format": READERS.get(format, format)} | options)
    assert all(sentence and all(sentence) for sentence in corpus.tokens)
    for column in (*corpus.columns, *corpus.layers):
        assert len(column.ids) == corpus.token_count and all(column.strings())
    if corpus.documents is not None:
        assert corpus.documents.bounds[-1] == corpus.token_count
        assert set(corpus.documents.bounds.tolist()) <= set(corpus.offsets.tolist())
        for document in corpus.documents:
            assert all(0 <= start < end <= len(document.text) for start, end, _ in document.spans)
