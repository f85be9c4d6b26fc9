"""Show what a template makes of a sentence, and what each of its lines costs in weights."""

import argparse
import shutil
from collections.abc import Iterator

from crfdm.base.checks import check_range
from crfdm.base.errors import CrfdmError
from crfdm.base.terminal import printable
from crfdm.base.text_tables import format_table
from crfdm.base.wording import counted
from crfdm.cli.flags import add_reading_flags, reading_options
from crfdm.cli.guard import InputFile

EXAMPLES = """\
  crfdm features train.conll
  crfdm features -t my.template train.conll --sentence 3 -f 2
  crfdm features -t my.template train.conll --line 120
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=InputFile, metavar="FILE", help="labelled text; - is standard input")
    add(
        "-t",
        "--template",
        type=InputFile,
        default="ner",
        metavar="NAME|FILE",
        help="as for train (default: ner)",
    )
    add("-f", "--min-count", type=int, default=1, metavar="N", help="count only features seen this often")
    add("--inner", choices=("bioes", "bio", "none"), default="bioes", help="as for train")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--sentence", type=int, default=1, metavar="N", help="show this sentence, from 1 (default: 1)")
    add("--line", type=int, metavar="N", help="show only the token on this line of the file")
    add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from crfdm.data.codec import LabelCodec
    from crfdm.io.reading import read, require_sentences
    from crfdm.tagger.tools.explanation import find_token
    from crfdm.tagger.tools.preview import line_costs, token_features
    from crfdm.tagger.training import template_for

    check_range("min_count", arguments.min_count, 1, whole=True)
    corpus = require_sentences(read(arguments.file, **reading_options(arguments)), arguments.file)
    template = template_for(corpus, arguments.template).for_columns(len(corpus.columns))
    if arguments.line is not None:
        sentence, *tokens = find_token(corpus, arguments.line)
    elif 1 <= arguments.sentence <= len(corpus):
        sentence = corpus[[arguments.sentence - 1]]
        tokens = list(range(sentence.token_count))
    else:
        raise CrfdmError(f"--sentence goes from 1 to {len(corpus):,} in this file", corpus.place(0)[0])
    [words], [labels], features = sentence.tokens, sentence.labels, token_features(template, sentence)
    for token in tokens:
        print(printable("\n".join([f"{words[token]}  {labels[token]}", *_wrapped(features[token])])))

    states = len(LabelCodec.fit(corpus.required_labels(), corpus.offsets, arguments.inner).states)
    costs = line_costs(template, corpus, states, arguments.min_count)
    _, *total = zip(*costs, strict=True)
    all_features, all_weights, all_bytes = map(sum, total)

    def cells(count: int, weights: int, size: int) -> list[str]:
        return [f"{count:,}", f"{weights:,}", f"{weights / max(all_weights, 1):.1%}", f"{size / 1e6:,.2f}"]

    table = [[str(cost.line.number), cost.line.text, *cells(*cost[1:])] for cost in costs]
    table.append(["", "total", *cells(all_features, all_weights, all_bytes)])
    print(
        f"\nCost on {counted(len(corpus), 'sentence')} and {counted(states, 'state')}, "
        "before training drops idle features:\n"
    )
    print(format_table([["line", "template", "features", "weights", "share", "MB"], *table], left=(1,)))


def _wrapped(features: list[str]) -> Iterator[str]:
    """Indented lines, never broken inside a feature, since features hold spaces."""
    width, line = shutil.get_terminal_size((100, 0)).columns, ""
    for feature in features:
        if line and len(line) + len(feature) + 3 > width:
            yield line
            line = ""
        line += f"   {feature}"
    yield line
