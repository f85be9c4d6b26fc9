"""Following a run's epochs: the progress bar, the dev scores, and the weights to keep."""

from dataclasses import replace

from crfdm.base.progress import log, progress_bar
from crfdm.tagger.decoding.prediction import predict
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.training.optimization.epochs import Epoch, Trainer, Watcher, run_epochs
from crfdm.tagger.training.optimization.problem import Problem
from crfdm.tagger.training.run import Fitted, HeldOut, TrainingRun


class Monitor:
    """`latest` is the last epoch that finished, in case training is interrupted.

    Weights are drawn back towards any `earlier` model, which alone knows of the `unmarked` types.
    """

    def __init__(self, run: TrainingRun, earlier: TemplateModel | None, unmarked: list[str]) -> None:
        self._run, self._earlier, self._unmarked = run, earlier, unmarked
        self.latest: Epoch | None = None

    def fit(self, trainer: Trainer, problem: Problem, *watchers: Watcher) -> Fitted:
        """Train, and return the epoch that is best on the dev text, or else the last."""
        run, best = self._run, None
        if self._earlier is not None:
            from crfdm.tagger.training.warm_start import InterpolatingTrainer

            trainer = InterpolatingTrainer(trainer, self._earlier, run.model.codec, self._unmarked)

        def watch(number: int, epoch: Epoch) -> None:
            nonlocal best
            self.latest = epoch
            advance(1)
            if run.dev is not None:
                weights = run.kept(epoch.result)
                score = held_out_f1(replace(run.model, weights=weights), run.dev)
                log.info("epoch %d: dev F1 %.2f", number, 100 * score)
                if best is None or score >= best.record["dev_f1"]:
                    best = Fitted(weights, {"best_epoch": number, "dev_f1": score})

        with progress_bar("training", run.options.epochs, "epochs") as advance:
            last = run_epochs(trainer, problem, *watchers, watch, expected=run.options.epochs)
        if best is None:
            return Fitted(run.kept(problem.start if last is None else last.result), {})
        log.info("kept epoch %d, dev F1 %.2f", best.record["best_epoch"], 100 * best.record["dev_f1"])
        return best


def held_out_f1(model: TemplateModel, text: HeldOut) -> float:
    from crfdm.evaluation.scores import f1

    return f1(text.corpus.required_labels(), predict(model, text.features).labels, text.corpus.offsets)
