"""Train, predict and score with the multi-label model, on ARFF, CSV and LIBSVM files."""

import argparse
import csv
from functools import partial
from io import StringIO
from typing import Any

import crfdm
from crfdm import base, io, multilabel
from crfdm.base import CrfdmError, FileKind, format_table, log, printable, spreadsheet_safe
from crfdm.cli.flags import add_model_flag, add_model_output_flag, add_output_flag
from crfdm.cli.guard import InputFile, output_file
from crfdm.cli.saving import save_or_rescue

EXAMPLES = """\
  crfdm multilabel train emotions.arff --labels emotions.xml -o emotions.crf
  crfdm multilabel train posts.csv --labels tags -o tags.crf
  crfdm multilabel train posts.csv --labels tags --columns title,views -o tags.crf
  crfdm multilabel train few.csv --labels 6 --unlabeled many.csv --dev dev.csv -o tags.crf
  crfdm multilabel predict -m tags.crf new.csv -o predicted.csv
  crfdm multilabel eval -m tags.crf test.csv
"""

_SUMMARY = ("micro_f1", "macro_f1", "hamming_loss", "subset_accuracy")


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, summary: str, function: Any) -> argparse.ArgumentParser:
        own = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        own.set_defaults(action=function)
        own.add_argument(
            "file", type=InputFile, metavar="FILE", help="the rows, perhaps compressed; - is standard input"
        )
        if name != "train":
            add_model_flag(own, "a model from `crfdm multilabel train`")
        own.add_argument(
            "--format",
            choices=["arff", "csv", "libsvm"],
            help="the files' format (default: by the extension, or else libsvm)",
        )
        own.add_argument("--encoding", default="utf-8", help="the files' encoding (default: UTF-8)")
        return own

    _configure_train(action("train", "train a model from labelled and perhaps unlabelled rows", _train))
    predict = action("predict", "write each row's labels as CSV", _predict)
    add_output_flag(predict, "the file to write (default: standard output)", FileKind.DATA)
    predict.add_argument("--json", action="store_true", help="write JSON lines instead")
    predict.add_argument("--probabilities", action="store_true", help="give each label's probability")
    scoring = action("eval", "score a model on labelled rows", _evaluate)
    scoring.add_argument("--json", action="store_true", help="write the scores as JSON")


def _configure_train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_model_output_flag(parser)
    add(
        "--labels",
        type=InputFile,
        metavar="XML|N|NAMES",
        help="the label columns: a Mulan XML file, how many end the row, or their names with commas between. "
        "A single column may list each row's labels",
    )
    add(
        "--columns",
        metavar="NAMES",
        help="the columns to learn from, with commas between "
        "(default: those of running text, or else all but the labels and the rows' ids)",
    )
    add_file = partial(add, type=InputFile, metavar="FILE")
    add_file("--unlabeled", help="more rows to learn from; any labels in it are ignored")
    add_file("--dev", help="rows that choose settings and thresholds (default: cross-validation)")
    add_file("--constraints", help="a TOML file of rules about the labels")
    add(
        "--metric",
        choices=["micro_f1", "macro_f1", "mean_f1"],
        help="what to tune for (default: macro_f1 with --unlabeled, else the mean of the two)",
    )
    add(
        "--learner",
        choices=["composite", "exact", "tsvm", "codl"],
        help="the training method (default: composite)",
    )
    add(
        "--pairs",
        choices=["constant", "input"],
        help="with input, the scores of pairs of labels depend on the features (default: constant)",
    )
    add(
        "--decoder",
        choices=["dual", "exact"],
        help="dual decomposition (the default), or trying every set of up to 14 labels",
    )
    add(
        "--smoothing",
        action=argparse.BooleanOptionalAction,
        help="smooth features over neighbours (default: if it helps)",
    )
    add("-C", type=float, help="inverse strength of the penalty (default: tuned)")
    add(
        "--seed",
        type=int,
        dest="random_state",
        metavar="N",
        help="the same seed gives the same model (default: 0)",
    )
    add(
        "--plot",
        type=output_file(FileKind.PICTURE),
        metavar="IMAGE",
        help="draw each round's held-out score into a .png, .svg or .pdf file",
    )


def run(arguments: argparse.Namespace) -> None:
    arguments.action(arguments)


def _files(arguments: argparse.Namespace) -> "multilabel.ExampleFiles":
    return multilabel.ExampleFiles(arguments.format, arguments.encoding)


def _train(arguments: argparse.Namespace) -> None:
    if arguments.plot:
        base.check_picture(arguments.plot)
    if not 0 <= (arguments.random_state or 0) < 2**32:
        raise CrfdmError("--seed must be from 0 to 4294967295")
    names = ("metric", "learner", "pairs", "decoder", "smoothing", "C", "random_state")
    options = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    rules = [] if arguments.constraints is None else crfdm.read_constraints(arguments.constraints)
    estimator = crfdm.MultiLabelCRF(constraints=rules, **options)
    _files(arguments).fit(
        estimator, arguments.file, arguments.labels, arguments.columns, arguments.unlabeled, arguments.dev
    )
    save_or_rescue(estimator.save, arguments.output)
    log.info("saved %s", arguments.output)
    if arguments.plot:
        figure = base.new_figure()
        estimator.plot_history(figure.subplots())
        base.save_figure(figure, arguments.plot)


def _write(text: str, path: str | None = None) -> None:
    with base.open_output(path) as output:
        output.write(text.encode(errors="backslashreplace"))


def _predict(arguments: argparse.Namespace) -> None:
    model = multilabel.load_model(arguments.model)
    features, names = _files(arguments).features(model, arguments.file), model.schema.labels
    chances = model.probabilities(features).round(6).tolist() if arguments.probabilities else None
    text = StringIO()
    if arguments.json:
        for row, on in enumerate(model.predict(features)):
            record: dict[str, Any] = {"labels": [names[label] for label in on.nonzero()[0]]}
            if chances:
                record["probabilities"] = dict(zip(names, chances[row], strict=True))
            text.write(io.json_line(record))
    elif features.shape[0]:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(spreadsheet_safe(printable(name)) for name in names)
        writer.writerows(chances or model.predict(features).astype(int).tolist())
    _write(text.getvalue(), arguments.output)


def _evaluate(arguments: argparse.Namespace) -> None:
    scores = _files(arguments).scores(multilabel.load_model(arguments.model), arguments.file)
    if arguments.json:
        io.print_json(scores)
        return
    table = [["label", "precision", "recall", "f1", "support"]]
    for name, own in scores["labels"].items():
        table.append([name, *(f"{own[key]:.4f}" for key in table[0][1:-1]), own["support"]])
    summary = format_table([key, f"{scores[key]:.4f}"] for key in _SUMMARY)
    _write(f"{summary}\n\n{format_table(table)}\n")
