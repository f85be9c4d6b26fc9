"""Show what a template makes of a sentence, and what each of its lines costs in weights."""

import argparse
import shutil
from collections.abc import Iterator

import crfdm
from crfdm import io, tagger
from crfdm.base import CrfdmError, counted, format_table, printable
from crfdm.cli.flags import add_reading_flags, reading_options
from crfdm.cli.guard import InputFile
from crfdm.cli.option_flags import add_option_flags, given_options
from crfdm.tagger import tools

EXAMPLES = """\
  crfdm features train.conll
  crfdm features -t my.template train.conll --sentence 3 -f 2
  crfdm features -t my.template train.conll --line 120
"""
_OPTIONS = ("template", "min_count", "inner")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=InputFile, metavar="FILE", help="labelled text; - is standard input")
    add_option_flags(parser, _OPTIONS)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--sentence", type=int, default=1, metavar="N", help="show this sentence, from 1 (default: 1)")
    add("--line", type=int, metavar="N", help="show only the token on this line of the file")
    add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:

    options = tagger.TrainOptions(**given_options(arguments, _OPTIONS))
    corpus = io.require_sentences(crfdm.read(arguments.file, **reading_options(arguments)), arguments.file)
    template = tagger.template_over(corpus, tagger.template_for(corpus, options.template))
    if arguments.line is not None:
        sentence, *tokens = tools.sentence_of(corpus, tools.find_token(corpus, arguments.line))
    elif 1 <= arguments.sentence <= len(corpus):
        sentence = corpus[[arguments.sentence - 1]]
        tokens = list(range(sentence.token_count))
    else:
        raise CrfdmError(f"--sentence goes from 1 to {len(corpus):,} in this file", corpus.place(0)[0])
    [words], [labels], features = sentence.tokens, sentence.labels, tools.token_features(template, sentence)
    for token in tokens:
        print(printable("\n".join([f"{words[token]}  {labels[token]}", *_wrapped(features[token])])))

    states = tools.state_count(corpus, options.inner)
    costs = tools.line_costs(template, corpus, states, options.min_count)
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
