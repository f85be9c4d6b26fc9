"""Find the best way to train on a corpus, by scores on held-out text, and print the command for it.

It tries any vectors, unlabelled text or encoder that you name, and last the settings: one at a time, or
in every combination of your lists. With --budget or -o it also tries the other templates, no document
context and the suggested pretrained models, and saves the best model.
"""

import argparse
import logging
import math
import shlex
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

import crfdm
from crfdm import io, tagger
from crfdm.base import CrfdmError, FileKind, check_range, check_writable, counted, flag_of, log, printable
from crfdm.cli import windows
from crfdm.cli.flags import add_reading_flags, list_of, reading_options
from crfdm.cli.guard import InputFile, output_file
from crfdm.cli.option_flags import (
    DEFAULTS,
    FLAGS,
    OPTIONS,
    SPELLINGS,
    add_option_flags,
    given_options,
    value_type,
)
from crfdm.cli.saving import save_or_rescue
from crfdm.cli.spelling import with_flags

EXAMPLES = """\
  crfdm tune train.conll --budget 300 -o best.crf
  crfdm tune train.conll --dev dev.conll --budget 300 --unlabeled-text news.txt -o best.crf
  crfdm tune train.conll --dev dev.conll -c 1,10,100 --dropout 0,0.3
  crfdm tune train.conll -t my.template --lines --folds 3
"""

_FIXED = ("template", "tokenizer", "no_split", "context", "algorithm", "seed", "threads")
_TUNABLE = [name for name, declaration in OPTIONS.items() if declaration.tunable]
_USUAL_OUTPUT = "tuned.crf"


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
    add = parser.add_argument_group("choosing and saving a model").add_argument
    add("--budget", type=float, metavar="SECONDS", help="skip the trials that would not end in this time")
    add(
        "-o",
        "--output",
        type=output_file(FileKind.MODEL),
        metavar="MODEL",
        help=f"the file to save (default with --budget: {_USUAL_OUTPUT})",
    )
    add = parser.add_argument_group("further things to try").add_argument
    for flag, metavar, help in (
        ("--vectors", "NAME|FOLDER|FILE", "vectors to try, in place of suggested ones that are downloaded"),
        ("--encoder", "NAME|FOLDER", "an encoder to try, in place of a suggested one that is downloaded"),
        ("--unlabeled", "FILE", "tokenised text to try adapting to"),
        ("--unlabeled-text", "FILE", "as --unlabeled, but plain text"),
    ):
        add(
            flag,
            type=InputFile,
            action="append",
            default=[],
            metavar=metavar,
            help=f"{help}; may be repeated",
        )
    add("--device", help="where an encoder runs, such as cuda, if not on the CPU")
    add = parser.add_argument_group("values to try, with commas between").add_argument
    for name in _TUNABLE:
        add(
            *FLAGS[name],
            dest=name,
            type=list_of(value_type(OPTIONS[name])),
            metavar="LIST",
            help=f"values for {FLAGS[name][-1]} of crfdm train",
        )
    add_reading_flags(parser, nested=True)


def run(arguments: argparse.Namespace) -> None:
    start = monotonic()
    output = _model_file(arguments)
    corpus = crfdm.read(arguments.files, **reading_options(arguments))
    io.require_sentences(corpus, arguments.files[0])
    reader = tagger.TextReader(reading_options(arguments))
    dev = arguments.dev and io.require_sentences(reader.dev(arguments.dev, corpus), arguments.dev)
    pool = reader.unlabelled(arguments.unlabeled or None, arguments.unlabeled_text, corpus)
    grid = {name: getattr(arguments, name) for name in _TUNABLE if getattr(arguments, name)}
    log.setLevel(logging.WARNING)  # Each trial would tell of its training.
    tuning = crfdm.tune(
        corpus,
        dev=dev,
        folds=arguments.folds,
        budget=arguments.budget and max(start + arguments.budget - monotonic(), 0),
        thorough=output is not None,
        vectors=arguments.vectors,
        encoder=arguments.encoder,
        device=arguments.device,
        unlabeled=pool,
        grid=grid if grid or arguments.lines else None,
        on_trial=partial(_print_trial, arguments, output is not None),
        **given_options(arguments, _FIXED),
    )
    verdict = _verdict(tuning)
    if output is not None:
        save_or_rescue(tuning.tagger.save, output)
        held_out = arguments.dev or f"{tuning.folds} of {arguments.folds} folds"
        verdict = f"Scored on {held_out}.\n{verdict}. Saved {output}, which this command also makes"
    if len(tuning.trials) > 1:
        join = windows.command_line if sys.platform == "win32" else shlex.join
        command = join(_train_command(arguments, tuning.best.options, output or _USUAL_OUTPUT))
        print(printable(f"\n{verdict}:\n  {command}"))
    if arguments.lines:
        _weigh_lines(tuning)


def _model_file(arguments: argparse.Namespace) -> str | None:
    """Return the file in which to save the best model, if one is to be saved."""
    check_range("budget", arguments.budget, 0)
    if arguments.budget is None and arguments.output is None:
        return None
    if arguments.lines:
        raise CrfdmError("--lines weighs one template and saves no model; run it on its own")
    if arguments.output is None:
        if Path(_USUAL_OUTPUT).exists():
            raise CrfdmError("this file exists; to replace it, or to save another, give -o", _USUAL_OUTPUT)
        check_writable(_USUAL_OUTPUT)
    return arguments.output or _USUAL_OUTPUT


def _print_trial(arguments: argparse.Namespace, with_costs: bool, trial: "crfdm.Trial") -> None:
    heading = f"    F1  change  own p  {' tokens/s       MB  ' if with_costs else ''}"
    text = " ".join(_flags(trial.options, arguments)) or "the defaults"
    if not trial.options:
        print(f"{heading}settings")
    if trial.skipped:
        reason = with_flags(trial.skipped, SPELLINGS)
        print(printable(f"{'skipped':<{len(heading)}}{text} ({reason})"), flush=True)
    elif with_costs:
        speed = float(f"{trial.tokens_a_second:.2g}")
        _print_row(trial, f"{speed:9,.0f} {trial.size / 1e6:8.1f}  {text}")
    else:
        _print_row(trial, text)


def _print_row(trial: "crfdm.Trial", text: str) -> None:
    change = "" if math.isnan(trial.change) else f"{100 * trial.change:+.2f} {trial.p_value:6.3f}"
    print(f"{100 * trial.f1:6.2f} {change:>14}  {printable(text)}", flush=True)


def _verdict(tuning: "crfdm.Tuning") -> str:
    best = tuning.best
    if not best.options:
        return "Nothing beat the defaults"
    rivals = sum(not trial.skipped for trial in tuning.trials[1:])
    chance = "is unlikely to be" if best.is_clear else "could be"
    return (
        f"The best gains {100 * best.change:.2f} on the defaults, which {chance} chance "
        f"(p = {best.p_value:.3f}, allowing for {counted(rivals, 'trial')})"
    )


def _train_command(arguments: argparse.Namespace, options: Mapping[str, Any], output: str) -> list[str]:
    fixed = given_options(arguments, _FIXED) | {"threads": None}
    given = {name: value for name, value in fixed.items() if value != DEFAULTS[name]}
    given |= reading_options(arguments) | dict(options)
    return ["crfdm", "train", *arguments.files, "-o", output, *_flags(given, arguments)]


def _flags(options: Mapping[str, Any], arguments: argparse.Namespace) -> Iterator[str]:
    """Yield the words that give these options to `crfdm train`."""
    for name, value in options.items():
        if name == "unlabeled":
            for keyword in ("unlabeled", "unlabeled_text"):
                for file in getattr(arguments, keyword):
                    yield from (flag_of(keyword), file)
            continue
        yield FLAGS[name][0] if name in FLAGS else flag_of(name)
        if isinstance(value, list):
            yield ",".join(map(str, value))
        elif not isinstance(value, bool):
            yield f"{value:g}" if isinstance(value, float) else str(value)


def _weigh_lines(tuning: "crfdm.Tuning") -> None:
    print("\n    F1  change      p  without line")
    trials: dict[str, crfdm.Trial] = {}
    for number, text, trial in tuning.without_each_line():
        if not trials:
            _print_row(crfdm.Trial({}, trial.f1 - trial.change), "(the whole template)")
        _print_row(trial, f"{number:<3} {text}")
        trials[str(number)] = trial
    helping = [number for number, trial in trials.items() if trial.is_clear and trial.change < 0]
    hurting = [number for number, trial in trials.items() if trial.is_clear and trial.change > 0]
    print(
        f"\nLines that clearly help: {', '.join(helping) or 'none'}."
        f" Lines that clearly hurt: {', '.join(hurting) or 'none'}."
        f" The p-values allow for {counted(len(trials), 'line')}."
        "\nLines cover for one another, so remove a few at a time and run this again."
    )
