"""`tune`: compare the ways to train, one stage after another and within a time."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from time import monotonic, perf_counter
from typing import Any, NamedTuple

from crfdm.base.checks import check_range
from crfdm.base.deadline import OutOfTimeError
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.wording import counted
from crfdm.data.corpus import Corpus, Sentences
from crfdm.data.labels.type_map import TypeMap
from crfdm.evaluation.significance import paired_test
from crfdm.tagger.decoding.prediction import predict
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.model.storage import model_bytes
from crfdm.tagger.tagger import Tagger
from crfdm.tagger.tools.search_space import Change, SearchSpace, combinations, named_models
from crfdm.tagger.tools.tuning import CrossValidation, Outcome, Values
from crfdm.tagger.training.files import TextReader
from crfdm.tagger.training.options import TrainOptions

# A whole search takes about as long as this many trials of the defaults.
_TRIALS_IN_ALL = 40
# A first trial also loads the kernels, and so may take this many times as long as later ones.
_COLD_START = 4
# These cannot be interrupted: importing PyTorch, and reading pretrained weights.
_SECONDS_TO_OPEN = {"encoder": 15.0, "vectors": 2.0}
_TOKENS_TO_TIME, _TOKENS_TO_TIME_AN_ENCODER = 20_000, 1_000
_SHORTEST_TIMING_SECONDS = 0.1
_NO_TIME = "it does not fit the budget"


class Trial(NamedTuple):
    """One way to train that `tune` tried. A number that was not measured is NaN.

    Attributes:
        options: The keywords of `train` in which it differs from the defaults.
        f1: Its F1 on the held-out text, from 0 to 1.
        change, p_value: Its F1 less that of the defaults, and the p-value of no difference.
        is_clear: Whether that change is unlikely to be chance.
        tokens_a_second, size: Its model's speed on one thread, and the bytes of its file.
        skipped: The reason, if it was not tried after all.
    """

    options: Values
    f1: float = math.nan
    change: float = math.nan
    p_value: float = math.nan
    is_clear: bool = False
    tokens_a_second: float = math.nan
    size: float = math.nan
    skipped: str | None = None


class Tuning:
    """What `tune` found.

    Attributes:
        trials: Every `Trial` in order, from that of the defaults.
        best: The trial with the highest F1. Its p-value allows for the number of trials.
        folds: On how many folds each trial was scored. A short budget lowers it, and with `dev` it is 1.
    """

    def __init__(self, search: "_Search", trials: list[Trial]) -> None:
        self._search = search
        self.trials = trials
        self.folds = search.folds
        scored = [trial for trial in trials if not trial.skipped]
        self.best = max(scored, key=lambda trial: trial.f1)
        if self.best.options:
            self.best = _compared(self.best, search.best, search.defaults, len(scored) - 1)

    def __repr__(self) -> str:
        return f"<Tuning of {counted(len(self.trials), 'trial')}, best F1 {100 * self.best.f1:.2f}>"

    @cached_property
    def tagger(self) -> Tagger:
        """The tagger that the best options make of the whole corpus. It is trained when it is first used."""
        return self._search.validation.finished(self._search.best)

    def without_each_line(self) -> Iterator[tuple[int, str, Trial]]:
        """Yield each template line's number and text, and a trial of the best options without that line.

        Its change is from the whole template, which like it has no second pass. Its p-value allows for the
        number of lines.
        """
        validation, best = self._search.validation, self._search.best.values
        template = validation.template_of(best)
        # Only a template that is given by its built-in name gets a second pass.
        whole = validation.outcome({**best, "template": template}, splits=self.folds)
        texts = {line.number: line.text for line in template.lines}
        for number, text in texts.items():
            if others := tuple(line for line in template.lines if line.number != number):
                values = {**best, "template": replace(template, lines=others)}
                outcome = validation.outcome(values, splits=self.folds)
                yield number, text, _compared(Trial(values, outcome.f1), outcome, whole, len(texts))


def tune(
    corpus: Corpus | StrPath | Sequence[StrPath],
    *,
    dev: Corpus | StrPath | None = None,
    folds: int = 5,
    budget: float | None = None,
    thorough: bool = True,
    vectors: StrPath | Sequence[StrPath] = (),
    encoder: StrPath | Sequence[StrPath] = (),
    device: str | None = None,
    unlabeled: Sentences | StrPath | Sequence[StrPath] | None = None,
    unlabeled_text: StrPath | Sequence[StrPath] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    on_trial: Callable[[Trial], object] | None = None,
    **options: Any,
) -> Tuning:
    """Find the best way to train on a corpus, as `crfdm tune` does. Any text may be given as a path.

    It tries vectors, templates, no context, unlabelled text, an encoder and last the settings, each on top
    of the best so far.

    Args:
        dev, folds: Trials are scored on this corpus, or else on so many runs of consecutive sentences.
        budget: Skip the trials that would not end in this many seconds.
        thorough: If false, try only the settings and what is named here, and measure no speed or size.
        vectors, encoder: One or several to try, in place of the suggested ones that are downloaded.
        device: Where an encoder runs.
        unlabeled, unlabeled_text: Tokenised or plain text to try adapting to.
        grid: Lists of values by keyword of `train`, to try in every combination. By default one setting
            after another is varied around its default. With `{}` none is.
        on_trial: It is called with each trial as that ends.
        options: Other keywords of `train` hold for every trial, such as `template` and `seed`.
    """
    check_range("budget", budget, 0)
    deadline = math.inf if budget is None else monotonic() + budget
    # The trials are scored on the new types, so the texts are mapped here and not in each training.
    reader = TextReader({}, type_map=TypeMap.of(options.pop("map_types", None)))
    corpus = reader.labelled(corpus)
    if reader.type_map:
        dev = None if dev is None else reader.dev(dev, corpus)
        reader.type_map.check()
    fixed = TrainOptions(dev=dev, **options)
    space = SearchSpace(
        thorough=thorough,
        vectors=named_models("vectors", vectors),
        encoders=named_models("encoder", encoder),
        device=device,
        unlabeled=reader.unlabelled(unlabeled, unlabeled_text, corpus),
        settings=None if grid is None else combinations(grid, fixed),
    )
    search = _Search(CrossValidation(corpus, fixed, folds=folds), space, deadline)
    trials = []
    for trial in search.trials():
        trials.append(trial)
        if on_trial is not None:
            on_trial(trial)
    return Tuning(search, trials)


class _Search:
    """The defaults are tried at once, however long they take, and their time settles the number of `folds`.

    Time is kept back to train the `best` on the whole corpus before the deadline.
    """

    def __init__(self, validation: CrossValidation, space: SearchSpace, deadline: float) -> None:
        self.validation = validation
        self._space = space
        self._deadline = deadline
        most = len(validation.splits)
        self.folds = most if deadline == math.inf else 1
        self._try_defaults()
        if self.folds < most and self._affordable_folds() * _COLD_START > 1:
            self.folds = int(min(max(self._affordable_folds(), 1), most))
            self._try_defaults()
            if (folds := int(min(self._affordable_folds(), most))) > self.folds:
                self.folds = folds
                self._try_defaults()

    def trials(self) -> Iterator[Trial]:
        """Try each stage's changes on top of the best of the earlier stages."""
        yield self._first
        for stage in self._space.stages(self.validation, lambda: self.best.model):
            start = dict(self.best.values)
            for change in stage:
                if "encoder" in change.values:  # It has vectors of its own.
                    start.pop("vectors", None)
                yield self._tried(start, change)

    def _try_defaults(self) -> None:
        self._first, self.defaults, self._seconds = self._measured({})
        self.best = self.defaults

    def _affordable_folds(self) -> float:
        return self._left() * self.folds / (self._seconds * _TRIALS_IN_ALL)

    def _tried(self, start: Values, change: Change) -> Trial:
        if change.obstacle:
            return Trial(change.values, skipped=change.obstacle)
        # Whichever of the two wins must then be trained on all the text.
        reserve = self.best.seconds * self._finishing_factor()
        allowed = min(self._left() - reserve, self._left() / (1 + reserve / self._seconds))
        if self._seconds + sum(_SECONDS_TO_OPEN.get(name, 0) for name in change.values) > allowed:
            return Trial(change.values, skipped=_NO_TIME)
        try:
            trial, outcome, seconds = self._measured({**start, **change.values}, monotonic() + allowed)
        except OutOfTimeError:
            return Trial(change.values, skipped=_NO_TIME)
        except CrfdmError as error:
            return Trial(change.values, skipped=str(error).splitlines()[0])
        if outcome.f1 > self.best.f1:
            self.best, self._seconds = outcome, seconds
        return _compared(trial, outcome, self.defaults)

    def _measured(self, values: Values, deadline: float = math.inf) -> tuple[Trial, Outcome, float]:
        """Run a trial. Return it with its outcome, and the seconds that all of it took."""
        start = monotonic()
        outcome = self.validation.outcome(values, splits=self.folds, deadline=deadline)
        trial = Trial(values, outcome.f1)
        if self._space.thorough:
            speed = _speed(outcome.model, self.validation.splits[0].test)
            trial = trial._replace(tokens_a_second=speed, size=len(model_bytes(outcome.model)))
        return trial, outcome, monotonic() - start

    def _finishing_factor(self) -> float:
        """How many times as long the saved model takes to train as that of a trial."""
        if self.validation.trials_learn_all:
            return 0
        corpus = self.validation.corpus
        return len(corpus.layers) * corpus.token_count / self.validation.splits[0].train.token_count

    def _left(self) -> float:
        return self._deadline - monotonic()


def _compared(trial: Trial, outcome: Outcome, baseline: Outcome, comparisons: int = 1) -> Trial:
    """Test the difference in F1, allowing for this to be one of so many `comparisons`."""
    difference = paired_test(outcome.counts, baseline.counts, comparisons)
    return trial._replace(change=difference.f1, p_value=difference.p_value, is_clear=difference.is_clear)


def _speed(model: TemplateModel, text: Corpus) -> float:
    """The best pace of a few runs, since the first fills the model's memory of words."""
    tokens = _TOKENS_TO_TIME_AN_ENCODER if model.runs_own_threads else _TOKENS_TO_TIME
    sample, times = text[: int(text.offsets.searchsorted(tokens))], list[float]()
    while len(times) < 3 and sum(times) < _SHORTEST_TIMING_SECONDS:
        start = perf_counter()
        predict(model, sample)
        times.append(perf_counter() - start)
    return sample.token_count / min(times)
