"""The options of `train`. Its keywords, the commands' flags and a model's record all come from here."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any

from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.file_kinds import FileKind
from crfdm.base.options import check_all, declared, option
from crfdm.optim.mmd_choices import FORMS, KERNELS
from crfdm.tagger.model.record import RECORD_KEYS
from crfdm.tagger.training.trainers import ALGORITHMS

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    from crfdm.data.corpus import Corpus, Sentences
    from crfdm.data.labels.type_map import TypeNames
    from crfdm.data.rules import Rule
    from crfdm.data.terms import TermSources
    from crfdm.tagger.tagger import Tagger

# The headings of `train --help`. The options that most people need have none, and come first.
_WEAK, _OUTSIDE = "other sources of labels", "what O means"
_TEXT, _LEARNING, _ENCODER = "records and documents", "learning", "a transformer's features"
ADVANCED = "advanced use"
GROUPS = {
    _WEAK: None,
    _OUTSIDE: "The label O rules out the types that its own source of labels marks somewhere.\n"
    "With these two flags it says less, or more.",
    _TEXT: None,
    _LEARNING: "Settings that are left out follow the algorithm and the size of the corpus.",
    _ENCODER: None,
    ADVANCED: "Other trainers, the choice of a method for unlabelled text, and the papers' settings.",
}
_MATCHING = ("auto", "mmd")


def _learning(help: str, metavar: str, group: str = _LEARNING, **declaration: Any) -> Any:
    """An option that only some trainers take, that `tune` can vary, and that the model records."""
    usual: dict[str, Any] = {"if_unused": "leave it out", "recorded": True, "tunable": True}
    return option(help, metavar, group=group, **usual | declaration)


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """An option that is None leaves the choice to the trainer, or to the evidence of the text."""

    template: StrPath | None = option(
        "The features: ner, chunking, pos, cjk, or a template file. "
        "The default is cjk where most tokens are single characters, and otherwise ner.",
        "NAME|FILE",
        flags=("-t", "--template"),
        file="read",
    )
    dev: Corpus | StrPath | None = option(
        "Labelled text on which each epoch is scored. The best epoch is kept.", "FILE", file="read"
    )
    init: Tagger | StrPath | None = option(
        "A model to go on from. It keeps its template and what it knew, and gains new words and labels.",
        "MODEL",
        file="read",
    )
    map_types: TypeNames | None = option(
        "Rename, merge or drop types. GPE=LOC,MISC= renames GPE and drops MISC, and * stands for every "
        "type that is not named.",
        "OLD=NEW,...",
        group=_WEAK,
    )
    tokenizer: str | None = option(
        "How the model cuts plain text: at `blanks`, into `characters`, or into the matches of an "
        "`/expression/`. By default it learns that from the training text.",
        "NAME",
        group=_TEXT,
    )
    no_split: bool = option(
        "Never split a record or a line into sentences. The model remembers it. "
        "Records such as addresses stay whole without it, unless they are unusually long.",
        default=False,
        is_switch=True,
        group=_TEXT,
    )
    context: bool = option(
        "A model that learns from documents gets a second pass, which reads a word's other mentions. "
        "Switch that off to train and tag about twice as fast.",
        default=True,
        flags=("--no-context",),
        is_switch=True,
        group=_TEXT,
    )

    names: str = option(
        "Which features keep their names, which are pieces of the training text: those `common` to five "
        "documents, `none`, or `all`, as `export` needs. The others keep their weights under a fingerprint.",
        default="common",
        choices=("common", "none", "all"),
        group=_TEXT,
    )

    terms: TermSources | None = option(
        "Lines of a term, a tab and a type, or TYPE=FILE for a plain list. "
        "The terms label `unlabeled`. With no such text, they are features of the labelled text.",
        "FILE",
        file="read many",
        labels="pool",
    )
    incomplete: bool = option(
        'O only means "not marked". Use it if the annotators skipped entities, for training to find.',
        default=False,
        is_switch=True,
        group=_OUTSIDE,
    )
    weak: Corpus | StrPath | Sequence[StrPath] | None = option(
        "Text that a program labelled. It counts for less, and may lack some entities.",
        "FILE",
        file="read many",
        labels="text",
        group=_WEAK,
    )
    marks_all_types: bool = option(
        "O also rules out the types that only another source, or the model of `init`, has. "
        "Use it if training says that a type is unknown in a text which really has no such entity.",
        default=False,
        is_switch=True,
        group=_OUTSIDE,
    )
    force: TermSources | None = option(
        "Terms and /regular expressions/, each with a tab and a type, whose matches are always tagged. "
        "The name builtin stands for rules for e-mail addresses, phones, IP addresses, cards and IBANs.",
        "FILE",
        file="read many",
        group=_WEAK,
    )

    algorithm: str = option(
        "The trainer. Use lbfgs for a cluster, owlqn for a sparse model, and the rest to compare tools.",
        default="sgd",
        choices=ALGORITHMS,
        group=ADVANCED,
        recorded=True,
    )
    c: float | None = _learning(
        "Larger values fit the corpus more closely, since the weights' penalty is |w|^2 / 2C.",
        "C",
        flags=("-c", "--cost"),
        real=(1e-9, inf),
    )
    l1: float | None = _learning(
        "The L1 penalty of owlqn. Raise it for a smaller model.",
        "WEIGHT",
        group=ADVANCED,
        real=(0, inf),
        if_unused="use `algorithm='owlqn'`",
    )
    epochs: int | None = _learning("The number of passes over the corpus.", "N", whole=(1, inf))
    dropout: float | None = _learning(
        "The share of features that sgd hides at each step. Raise it against overfitting.",
        "P",
        real=(0, 0.95),
    )
    margin: float | None = _learning(
        "The score by which sgd wants the right label to win. `crfdm tune` tries 0 to 8.", "M", real=(0, 50)
    )
    recall_margin: float | None = _learning(
        "Raise it, by about 1 at a time, for sgd to find more entities at a cost in precision.",
        "M",
        real=(-20, 20),
    )
    min_count: int = _learning(
        "Leave out features that occur fewer times, to save memory.",
        "N",
        default=1,
        flags=("-f", "--min-count"),
        whole=(1, inf),
        if_unused=None,
    )
    inner: str = option(
        "The scheme in which chunks are learnt; none keeps the corpus's own.",
        default="bioes",
        choices=("bioes", "bio", "none"),
        group=ADVANCED,
        tunable=True,
    )
    seed: int = option(
        "The same seed gives the same model.", "N", default=0, whole=(0, inf), group=_LEARNING, recorded=True
    )
    threads: int | None = option(
        "How many threads work, by default one for each usable core. It never changes the result.",
        "N",
        whole=(1, inf),
        group=_LEARNING,
    )
    scheduler: Any = option(
        "A Dask scheduler, on whose workers lbfgs and owlqn run.",
        "ADDRESS",
        group=ADVANCED,
        if_unused="it runs on one machine, so use `algorithm='lbfgs'` or owlqn",
    )

    vectors: StrPath | None = option(
        "Pretrained vectors, which help most with names that training never saw: "
        "a model's subword embeddings, or a text file of word vectors.",
        "NAME|FOLDER|FILE",
        file="read",
    )
    max_words: int | None = option(
        "How many words to read from a file of vectors, if not 200,000.", "N", whole=(1, inf), group=ADVANCED
    )
    encoder: StrPath | None = option(
        "A frozen transformer, whose hidden states become features.", "NAME|FOLDER", group=_ENCODER
    )
    layer: int | None = option(
        "The encoder's layer, by default two thirds of the way up.", "N", whole=(0, inf), group=ADVANCED
    )
    device: str | None = option("Where the encoder runs, such as cuda, if not on the CPU.", group=_ENCODER)
    teacher: Tagger | StrPath | None = option(
        "A model that labels `unlabeled` for this one to learn from: ours, CRF++'s, or a transformer "
        "that classifies tokens, by its name or folder.",
        "MODEL",
        file="read",
        labels="pool",
        group=_WEAK,
    )
    llm: str | None = option(
        "A language model as the teacher, by the name that its server knows. It needs `types`, and is "
        "asked about 20,000 tokens unless you give `ask`.",
        "NAME",
        group=_WEAK,
    )
    types: StrPath | Mapping[str, str] | None = option(
        "What `llm` is to mark: lines of a type, a tab and its description.", "FILE", file="read", group=_WEAK
    )
    llm_url: str | None = option(
        "The server of `llm`, which has OpenAI's protocol, if OPENAI_BASE_URL does not name it. "
        "Text is sent there. A key is read from OPENAI_API_KEY.",
        "URL",
        group=_WEAK,
    )
    ask: int | None = option(
        "Ask the teacher about only this many tokens, which training selects round by round. "
        "Its answers are kept, so no later run asks about a sentence again.",
        "TOKENS",
        whole=(1, inf),
        group=_WEAK,
    )
    answers: StrPath | None = option(
        "Write the answers of `ask` to this file, in the format that its name says, to be corrected.",
        "FILE",
        file="written",
        kind=FileKind.DATA,
        group=_WEAK,
    )

    unlabeled: Sentences | StrPath | Sequence[StrPath] | None = option(
        "Tokenised text to adapt to, or for terms or a teacher to label. Its own labels are never read.",
        "FILE",
        file="read many",
    )
    unlabeled_text: StrPath | Sequence[StrPath] | None = option(
        "As `unlabeled`, but plain text.", "FILE", file="read many"
    )
    adapt: str | None = option(
        "mmd matches the distributions of scores, constraints self-trains under counts of entities, "
        "and auto does what held-out text supports. "
        "The default is auto, or none where terms or a teacher label all the text.",
        choices=("auto", "mmd", "constraints", "none"),
        group=ADVANCED,
        methods=("auto", "mmd", "constraints", "none"),
    )
    constraints: StrPath | Iterable[Rule] | None = option(
        "Rules that bound each type's share of the unlabelled or half-marked tokens, or the fields of each "
        "record. By default both are estimated.",
        "FILE",
        file="read",
        group=_WEAK,
        methods=("auto", "constraints"),
    )
    mmd_form: str = option(
        "How matching compares the two texts: all pairs in blocks of tokens, or as the paper does.",
        default="block",
        choices=FORMS,
        group=ADVANCED,
        methods=_MATCHING,
    )
    mmd_weight: float | None = option(
        "The weight of matching in the loss. By default it grows with the share of missed entities.",
        "GAMMA",
        real=(0, 1e6),
        group=ADVANCED,
        methods=_MATCHING,
    )
    mmd_width: float | None = option(
        "The width of matching's kernel: by default 0.5, or the paper's in its form.",
        "SIGMA",
        real=(1e-6, 1e6),
        group=ADVANCED,
        methods=_MATCHING,
    )
    mmd_kernel: str = option(
        "The kernel by which matching compares two tokens' scores.",
        default="rbf",
        choices=KERNELS,
        group=ADVANCED,
        methods=_MATCHING,
    )
    oversample: int = option(
        "Matching compares blocks of 2N tokens, or in the paper's form draws each token N times. "
        "Lower it for speed, or raise it for a less noisy estimate.",
        "N",
        default=10,
        whole=(1, 1000),
        group=ADVANCED,
        methods=_MATCHING,
    )
    plot: StrPath | None = option(
        "Draw the distributions of scores and the learning curves into a .png, .svg or .pdf file.",
        "FILE",
        file="written",
        kind=FileKind.PICTURE,
        group=ADVANCED,
        methods=("auto", "mmd", "constraints"),
    )

    def __post_init__(self) -> None:
        check_all(self)
        if self.init is not None and self.template is not None:
            raise CrfdmError("a model that `init` goes on from keeps its own template; leave out `template`")
        self._check_llm()
        if self.has_teacher and not self.has_pool:
            raise CrfdmError("a teacher needs text to label; give `unlabeled`")
        if self.ask is not None and not self.has_teacher:
            raise CrfdmError("`ask` says how much a teacher is asked; give `teacher` or `llm` too")
        if self.answers is not None and not self.asks:
            raise CrfdmError("`answers` writes what a teacher was asked; give `ask` too")
        if self.terms is not None and not self.has_pool and self.init is not None:
            raise CrfdmError(
                "`init` keeps the model's features, so terms can only label text; give `unlabeled`"
            )
        if self.device is not None and self.encoder is None and self.init is None and self.teacher is None:
            raise CrfdmError("`device` says where an encoder runs; give `encoder` too")
        if self.adapt != "none":  # which switches off the others without complaint
            self._check_adaptation()

    @property
    def method(self) -> str:
        """How the unlabelled text is adapted to."""
        if self.asks:  # An encoder would have to read the rest of the pool, which asking is meant to save.
            return self.adapt or ("none" if self.terms or self.encoder or self.init else "auto")
        return self.adapt or ("none" if not self.has_pool or self.labels_the_pool else "auto")

    @property
    def adapts_if_useful(self) -> bool:
        """Whether training itself decides if a teacher's student adapts to the rest of the pool."""
        return self.asks and self.adapt is None

    @property
    def labels_the_pool(self) -> bool:
        return self.has_pool and (self.asks or bool(self.given_sources("pool")))

    @property
    def has_teacher(self) -> bool:
        return self.teacher is not None or self.llm is not None

    @property
    def asks(self) -> bool:
        """Whether the teacher labels selected sentences, rather than the whole pool."""
        return self.ask is not None or self.llm is not None

    @property
    def has_pool(self) -> bool:
        return self.unlabeled is not None or self.unlabeled_text is not None

    def given_sources(self, kind: str | None = None) -> dict[str, Any]:
        """Return the sources of labels that have been given, or only those that label this kind of text."""
        names = (name for name, what, _ in declared(self) if what.labels and kind in (None, what.labels))
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def record(self) -> dict[str, Any]:
        """What a model keeps of these options."""
        recorded = (name for name, declaration, _ in declared(self) if declaration.recorded)
        return {RECORD_KEYS.get(name, name): getattr(self, name) for name in recorded}

    def _check_llm(self) -> None:
        if self.llm is None:
            for name in ("types", "llm_url"):
                if getattr(self, name) is not None:
                    raise CrfdmError(f"`{name}` is for a language model; give `llm` too")
        elif self.teacher is not None:
            raise CrfdmError("`llm` and `teacher` each name a teacher; leave out one of them")
        elif self.types is None:
            raise CrfdmError("a language model must be told what to mark; give `types`")

    def _check_adaptation(self) -> None:
        for name, declaration, default in declared(self):
            if not declaration.methods or getattr(self, name) == default:
                continue
            if name == "constraints" and (
                self.labels_the_pool or self.incomplete or self.given_sources("text") or not self.has_pool
            ):
                continue
            if not self.has_pool:
                raise CrfdmError(f"`{name}` needs unlabelled text; give `unlabeled`")
            if self.adapts_if_useful or self.method not in declaration.methods:
                method = f"`adapt='{self.method}'`"
                if self.adapt is None:
                    method = f"`{min(self.given_sources('pool'), default='ask')}` alone"
                raise CrfdmError(f"{method} has no use for `{name}`; leave it out, or give `adapt='auto'`")
