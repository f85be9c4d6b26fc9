"""Cross-validate training settings and, with --lines, find which template lines help.

By default it searches around the defaults, one setting at a time. Given lists of values, it tries every
combination of them instead. It ends with the command to train with.
"""

import argparse
import shlex
from collections.abc import Callable, Iterator
from typing import Any

import crfdm
from crfdm import evaluation, io, tagger
from crfdm.base import flag_of, printable
from crfdm.cli.flags import add_reading_flags, format_options, reading_options
from crfdm.cli.guard import InputFile
from crfdm.cli.option_flags import DEFAULTS, FLAGS, OPTIONS, add_option_flags, given_options, value_type
from crfdm.tagger import tools

EXAMPLES = """\
  crfdm tune train.conll
  crfdm tune train.conll --dev dev.conll -c 1,10,100 --dropout 0,0.3
  crfdm tune train.conll -t my.template --lines --folds 3
"""

_FIXED = ("template", "no_split", "algorithm", "seed", "threads")
_TUNABLE = [name for name, declaration in OPTIONS.items() if declaration.tunable]


def _list_of(kind: type) -> Callable[[str], list[Any]]:
    def comma_separated(text: str) -> list[Any]:
        return [kind(part.strip()) for part in text.split(",")]

    return comma_separated


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=InputFile, nargs="+", metavar="FILE", help="labelled text")
    add("--lines", action="store_true", help="leave out each template line in turn, and search no settings")
    add_option_flags(parser, _FIXED)
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--folds",
        type=int,
        default=5,
        metavar="K",
        help="cross-validate on this many runs of consecutive sentences (default: 5)",
    )
    add("--dev", type=InputFile, metavar="FILE", help="score on this file instead of on folds")
    add = parser.add_argument_group("values to try, with commas between").add_argument
    for name in _TUNABLE:
        add(
            *FLAGS[name],
            dest=name,
            type=_list_of(value_type(OPTIONS[name])),
            metavar="LIST",
            help=f"values for {FLAGS[name][-1]} of crfdm train",
        )
    add_reading_flags(parser, nested=True)


def run(arguments: argparse.Namespace) -> None:

    corpus = io.require_sentences(
        crfdm.read(arguments.files, **reading_options(arguments)), arguments.files[0]
    )
    dev = arguments.dev and io.require_sentences(
        crfdm.read(arguments.dev, like=corpus.layout, **format_options(arguments)), arguments.dev
    )
    options = tagger.TrainOptions(**given_options(arguments, _FIXED), dev=dev or None)
    tuner = tools.Tuner(corpus, options, folds=arguments.folds)
    values = {name: getattr(arguments, name) for name in _TUNABLE if getattr(arguments, name)}
    if arguments.lines and not values:
        best = tuner.trial({})
    else:
        best = _compare(tuner.grid(values) if values else tuner.search(), arguments)
    if arguments.lines:
        _weigh_lines(tuner, best, {line.number: line.text for line in tuner.template.lines})


def _flags(options: "tools.Values") -> list[str]:
    spelt = {
        name: f"{value:g}" if isinstance(value, float) else str(value) for name, value in options.items()
    }
    return [word for name, value in spelt.items() for word in (FLAGS[name][0], value)]


def _print_row(trial: "tools.Trial", difference: "evaluation.Difference | None", text: str) -> None:
    change = f"{100 * difference.f1:+.2f} {difference.p_value:6.3f}" if difference else ""
    print(f"{100 * trial.f1:6.2f} {change:>14}  {printable(text)}", flush=True)


def _compare(trials: Iterator["tools.Trial"], arguments: argparse.Namespace) -> "tools.Trial":
    """Print each trial as it ends, and then the advice. Return the best."""
    best = defaults = next(trials)
    print("    F1  change      p  settings")
    _print_row(defaults, None, "the defaults")
    for trial in trials:
        _print_row(trial, trial.against(defaults), " ".join(_flags(trial.values)))
        best = max(best, trial, key=lambda tried: tried.f1)
    gain = best.against(defaults)
    advice = "Nothing beat the defaults"
    if best is not defaults:
        verdict = "which is unlikely to be chance" if gain.is_clear else "which could be chance"
        advice = f"The best gains {100 * gain.f1:.2f} on the defaults, {verdict}"
    print(printable(f"\n{advice}:\n  {shlex.join(_train_command(arguments, best.values))}"))
    return best


def _train_command(arguments: argparse.Namespace, options: "tools.Values") -> list[str]:
    fixed = given_options(arguments, _FIXED) | {"threads": None}
    given = {FLAGS[name][0]: value for name, value in fixed.items() if value != DEFAULTS[name]}
    given |= {flag_of(name): value for name, value in reading_options(arguments).items()}
    pairs = (
        [flag] if value is True else [flag, _spelt(value)]
        for flag, value in given.items()
        if value is not None
    )
    words = [word for pair in pairs for word in pair]
    return ["crfdm", "train", *arguments.files, "-o", "tuned.crf", *words, *_flags(options)]


def _spelt(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _weigh_lines(tuner: "tools.Tuner", whole: "tools.Trial", texts: dict[int, str]) -> None:
    print("\n    F1  change      p  without line")
    _print_row(whole, None, "(the whole template)")
    verdicts: dict[bool, list[str]] = {True: [], False: []}
    for number, trial in tuner.without_each_line(whole.values):
        difference = trial.against(whole)
        _print_row(trial, difference, f"{number:<3} {texts[number]}")
        if difference.is_clear:
            verdicts[difference.f1 < 0].append(str(number))
    print(
        f"\nLines that clearly help: {', '.join(verdicts[True]) or 'none'}."
        f" Lines that clearly hurt: {', '.join(verdicts[False]) or 'none'}."
        "\nLines cover for one another, so remove a few at a time and run this again."
    )
