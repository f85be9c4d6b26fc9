"""Training, predicting and scoring on files, whose columns a model remembers by name."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from crfdm.base.container import read_container, refusing_damage
from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.progress import log
from crfdm.base.wording import counted, listed
from crfdm.multilabel.concealing import with_fingerprints
from crfdm.multilabel.files.examples import Examples, read_rows
from crfdm.multilabel.model import KIND, Model, model_from
from crfdm.multilabel.reports import score_labels
from crfdm.multilabel.scaling import Matrix

if TYPE_CHECKING:
    from crfdm.multilabel.estimator import MultiLabelCRF

_LABELS_SHOWN = 8


def load_model(path: StrPath) -> Model:
    file = read_container(path, KIND)
    with refusing_damage(path):
        return model_from(file)


@dataclass(frozen=True)
class ExampleFiles:
    """Files in one format, or else each in that of its extension."""

    format: str | None
    encoding: str

    def fit(
        self,
        estimator: "MultiLabelCRF",
        path: StrPath,
        labels: str | None,
        columns: str | None,
        unlabeled: StrPath | None,
        dev: StrPath | None,
    ) -> None:
        """Train on a file whose label columns `labels` picks, and whose others `columns` may."""
        rows = self._read(path, labels=labels, columns=columns)
        schema, more = rows.schema, {}
        if not schema.labels:
            raise CrfdmError("no row has a label", path)
        texts = rows.texts
        if unlabeled:
            more["X_unlabeled"] = unlabelled = self._read(unlabeled, like=schema, labeled=False)
            schema = schema._replace(width=max(schema.width, unlabelled.schema.width))
            texts = [first + second for first, second in zip(texts, unlabelled.texts, strict=True)]
        schema = schema.with_vocabularies(texts)
        if texts:
            log.info("read as text: %s", listed(column.name for column in schema.texts))
        dev_labels = None
        if dev:
            more["X_dev"] = held_out = self._read(dev, like=schema)
            dev_labels = held_out.truths[:, : len(schema.labels)]
        sizes = {"row": len(rows.truths), "feature": schema.width, "label": len(schema.labels)}
        shown = listed(schema.labels[:_LABELS_SHOWN]) + (", ..." if schema.labels[_LABELS_SHOWN:] else "")
        log.info("%s: %s", ", ".join(counted(count, noun) for noun, count in sizes.items()), shown)
        matrices = {name: examples.matrix(schema) for name, examples in more.items()}
        estimator.fit(
            rows.matrix(schema), rows.truths, Y_dev=dev_labels, label_names=schema.labels, **matrices
        )
        # The estimator saw only matrices. Later files are matched to the columns that they came from.
        counts = (rows.features != 0).sum(axis=0)
        estimator._adopt(with_fingerprints(estimator._model._replace(schema=schema), counts))

    def features(self, model: Model, path: StrPath) -> Matrix:
        """A file's rows as the model reads them. There may be none."""
        rows = read_rows(path, format=self.format, encoding=self.encoding, like=model.schema, labeled=False)
        return rows.matrix(model.schema)

    def scores(self, model: Model, path: StrPath) -> dict[str, Any]:
        rows = self._read(path, like=model.schema)
        if unseen := rows.schema.labels[model.labels :]:
            warn(f"labels that training never saw count as missed: {listed(unseen)}", path)
        predicted = np.pad(model.predict(rows.matrix(model.schema)), [(0, 0), (0, len(unseen))])
        return score_labels(rows.truths, predicted, rows.schema.labels)

    def _read(self, path: StrPath, **options: Any) -> Examples:
        rows = read_rows(path, format=self.format, encoding=self.encoding, **options)
        if not rows.features.shape[0]:
            raise CrfdmError("there are no rows", path)
        return rows
