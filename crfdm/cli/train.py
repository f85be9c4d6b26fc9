"""Train a tagger from labelled column, CoNLL-U or JSON lines files."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crfdm.base.errors import CrfdmError
from crfdm.base.progress import log
from crfdm.cli.adaptation_flags import adaptation_keywords, add_adaptation_flags
from crfdm.cli.flags import add_reading_flags, add_threads_flag, reading_options
from crfdm.cli.guard import InputFile, output_file
from crfdm.cli.saving import save_or_rescue
from crfdm.tagger.trainers import ALGORITHMS

if TYPE_CHECKING:
    from crfdm.data.corpus import Corpus
    from crfdm.tagger.model import ChainModel

EXAMPLES = """\
  crfdm train train.conll -o ner.crf --dev dev.conll
  crfdm train en_ewt-ud-train.conllu -t pos -o pos.crf
  crfdm train train.conll -o ner.crf --unlabeled target.conll
  crfdm train few.conll -o slow.crf --encoder FacebookAI/roberta-base
  crfdm train few.conll -o fast.crf --teacher slow.crf --unlabeled pool.conll
"""

# The flags that `crfdm.train` takes as they are, under the same names.
_PASSED = [
    "template",
    "algorithm",
    "epochs",
    "c",
    "l1",
    "min_count",
    "dropout",
    "margin",
    "recall_margin",
    "inner",
    "seed",
    "threads",
    "scheduler",
    "vectors",
    "max_words",
    "encoder",
    "layer",
    "device",
]


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=InputFile, nargs="+", metavar="FILE", help="labelled text; - is standard input")
    add(
        "-o",
        "--output",
        type=output_file(may_replace="init"),
        required=True,
        metavar="MODEL",
        help="the model file to write",
    )
    add(
        "-t",
        "--template",
        type=InputFile,
        metavar="NAME|FILE",
        help="ner (default), chunking, pos, cjk, or a template file",
    )
    add(
        "--dev",
        type=InputFile,
        metavar="FILE",
        help="score each epoch on this labelled file, and keep the best",
    )
    add("--init", type=InputFile, metavar="MODEL", help="go on from this model, adding new words and labels")
    add_reading_flags(parser)

    group = parser.add_argument_group(
        "learning", "Settings left out follow the algorithm and the corpus's size."
    )
    add = group.add_argument
    add("--algorithm", choices=ALGORITHMS, default="sgd", help="default: sgd")
    add("--epochs", type=int, metavar="N", help="passes over the corpus")
    add(
        "-c",
        "--cost",
        dest="c",
        type=float,
        metavar="C",
        help="larger fits closer: the penalty is |w|^2 / 2C",
    )
    add("--l1", type=float, metavar="WEIGHT", help="an L1 penalty, for a smaller model (with owlqn)")
    add("-f", "--min-count", type=int, default=1, metavar="N", help="leave out features seen fewer times")
    add("--dropout", type=float, metavar="P", help="the share of features hidden at each step of sgd")
    add("--margin", type=float, metavar="M", help="the score by which sgd wants the right label to win")
    add("--recall-margin", type=float, metavar="M", help="more finds more entities, at a cost in precision")
    add(
        "--inner",
        choices=("bioes", "bio", "none"),
        default="bioes",
        help="the scheme that chunks are learnt in (default: bioes)",
    )
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same model file")
    add_threads_flag(group)
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, for lbfgs and owlqn")

    add = parser.add_argument_group("pretrained models").add_argument
    add(
        "--vectors",
        type=InputFile,
        metavar="NAME|FOLDER|FILE",
        help="a model's subword embeddings, or a text file of word vectors",
    )
    add("--max-words", type=int, metavar="N", help="words to read from a vector file (default: 200,000)")
    add("--encoder", metavar="NAME|FOLDER", help="a frozen transformer, whose hidden states are features")
    add("--layer", type=int, metavar="N", help="the encoder's layer (default: two thirds of the way up)")
    add("--device", help="where the encoder runs, such as cuda (default: cpu)")
    add(
        "--teacher",
        type=InputFile,
        metavar="MODEL",
        help="a model that labels the unlabelled text for this one",
    )

    group = parser.add_argument_group("unlabelled text")
    add = group.add_argument
    add(
        "--unlabeled",
        type=InputFile,
        action="append",
        default=[],
        metavar="FILE",
        help="a column file, whose labels are never read; may be repeated",
    )
    add(
        "--unlabeled-text",
        type=InputFile,
        action="append",
        default=[],
        metavar="FILE",
        help="prose; may be repeated",
    )
    add_adaptation_flags(group)


def run(arguments: argparse.Namespace) -> None:
    from crfdm.io.reading import read
    from crfdm.tagger.storage import load_model
    from crfdm.tagger.training import TrainingInterrupted, train

    output = Path(arguments.output)
    options: dict[str, Any] = {name: getattr(arguments, name) for name in _PASSED}
    init, teacher = (
        None if path is None else load_model(path, encoding=arguments.encoding, device=arguments.device)
        for path in (arguments.init, arguments.teacher)
    )
    # A model from CRF++ has no record, and does not know where its label column was.
    corpus = read(
        arguments.files, like=init.layout if init and init.record else None, **reading_options(arguments)
    )
    options |= {"init": init, "teacher": teacher}
    options |= adaptation_keywords(arguments)
    dev = None if arguments.dev is None else read(arguments.dev, like=corpus.layout)
    try:
        tagger = train(corpus, dev=dev, unlabeled=_unlabeled(arguments, corpus, teacher), **options)
    except TrainingInterrupted as interruption:
        beside = output.with_name(f"{output.name}.interrupted")
        save_or_rescue(interruption.tagger.save, beside)
        log.warning("interrupted; the last finished epoch is saved as %s, and --init goes on from it", beside)
        raise
    save_or_rescue(tagger.save, output)
    log.info("saved %s", output)


def _unlabeled(
    arguments: argparse.Namespace, corpus: "Corpus", teacher: "ChainModel | None"
) -> "Corpus | None":
    from crfdm.data.corpus import Corpus
    from crfdm.io.reading import read

    layout = corpus.layout
    if teacher is not None and teacher.featurizer.template.columns_needed > len(corpus.columns):
        layout = teacher.layout
    parts = [
        read(path, like=layout, labeled=False, text_flag="--unlabeled-text") for path in arguments.unlabeled
    ]
    if arguments.unlabeled_text:
        from crfdm.data.habits import Habits
        from crfdm.io.prose import read_text

        if len(corpus.columns) > 1:
            raise CrfdmError(
                f"prose has tokens alone, but the training text has {len(corpus.columns)} columns; "
                "train with --columns 0, or tag the prose into columns and give it as --unlabeled",
                arguments.unlabeled_text[0],
            )
        habits = Habits.learn(corpus)
        parts += [
            read_text([path], habits, encoding=corpus.layout.encoding) for path in arguments.unlabeled_text
        ]
    for path, part in zip(arguments.unlabeled + arguments.unlabeled_text, parts, strict=True):
        if part.token_count == 0:
            raise CrfdmError("this unlabelled file has no text", path)
    return Corpus.join(parts) if parts else None
