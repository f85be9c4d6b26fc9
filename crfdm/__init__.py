"""Conditional random fields that also learn from unlabelled text and pretrained models.

Names are imported when they are first used, since numba and scikit-learn are slow to import.
"""

import importlib
from typing import TYPE_CHECKING, Any

from crfdm.version import __version__

if TYPE_CHECKING:
    from crfdm import metrics, scorers, utils
    from crfdm.errors import CrfdmError, CrfdmWarning
    from crfdm.estimators.crf import CRF
    from crfdm.estimators.multilabel import MultiLabelCRF
    from crfdm.estimators.transductive import TransductiveClassifier, TransductiveRegressor
    from crfdm.evaluation.scores import Scores, score
    from crfdm.formats.constraints import (
        Exclusion,
        Implication,
        LabelsPerRow,
        Share,
        Together,
        read_constraints,
    )
    from crfdm.formats.corpus import Corpus
    from crfdm.formats.reading import read
    from crfdm.formats.tagged_text import Entity, TaggedText
    from crfdm.sequence.selection import select
    from crfdm.sequence.tagger import Tagger, load
    from crfdm.sequence.training import TrainingInterrupted, train

_EXPORTS = {
    "errors": "CrfdmError CrfdmWarning",
    "estimators.crf": "CRF",
    "estimators.multilabel": "MultiLabelCRF",
    "estimators.transductive": "TransductiveClassifier TransductiveRegressor",
    "evaluation.scores": "Scores score",
    "formats.constraints": "Exclusion Implication LabelsPerRow Share Together read_constraints",
    "formats.corpus": "Corpus",
    "formats.reading": "read",
    "formats.tagged_text": "Entity TaggedText",
    "sequence.selection": "select",
    "sequence.tagger": "Tagger load",
    "sequence.training": "TrainingInterrupted train",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
_MODULES = ("metrics", "scorers", "utils")
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"crfdm.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'crfdm' has no attribute {name!r}")
    return getattr(importlib.import_module(f"crfdm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
