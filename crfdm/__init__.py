"""Conditional random fields that also learn from unlabelled text and pretrained models.

Names are imported when they are first used, since numba and scikit-learn are slow to import.
"""

import sys
from typing import TYPE_CHECKING, Any

from crfdm.base.exports import lazy_exports
from crfdm.old_pickles.names import OldNames
from crfdm.version import __version__

if TYPE_CHECKING:
    from crfdm import metrics, pycrfsuite, scorers, utils
    from crfdm.base.errors import CrfdmError, CrfdmWarning
    from crfdm.compat.crfsuite.estimator import CRF
    from crfdm.data.corpus import Corpus
    from crfdm.data.rules import Exclusion, Implication, LabelsPerRow, Share, Together, read_constraints
    from crfdm.data.spans import Entity
    from crfdm.evaluation.findings import Finding
    from crfdm.evaluation.scores import Scores, score
    from crfdm.io.parsed_records import ParsedRecord, ParsedRecords
    from crfdm.io.reading import read, read_text
    from crfdm.io.tagged_text import TaggedText
    from crfdm.io.text_columns import TaggedTexts
    from crfdm.io.writing import write
    from crfdm.linear.estimators import TransductiveClassifier, TransductiveRegressor
    from crfdm.multilabel.estimator import MultiLabelCRF
    from crfdm.tagger.drift.report import Drift
    from crfdm.tagger.inspection.explanation import Explanation
    from crfdm.tagger.inspection.overview import Overview
    from crfdm.tagger.tagger import Tagger, load
    from crfdm.tagger.tools.auditing import audit
    from crfdm.tagger.tools.redacting import redact, redact_file
    from crfdm.tagger.tools.search import Trial, Tuning, tune
    from crfdm.tagger.tools.selection import select
    from crfdm.tagger.training.stages import TrainingInterrupted, train

_EXPORTS = {
    "": "metrics pycrfsuite scorers utils",
    "base.errors": "CrfdmError CrfdmWarning",
    "compat.crfsuite.estimator": "CRF",
    "multilabel.estimator": "MultiLabelCRF",
    "linear.estimators": "TransductiveClassifier TransductiveRegressor",
    "evaluation.findings": "Finding",
    "evaluation.scores": "Scores score",
    "data.rules": "Exclusion Implication LabelsPerRow Share Together read_constraints",
    "data.corpus": "Corpus",
    "data.spans": "Entity",
    "io.parsed_records": "ParsedRecord ParsedRecords",
    "io.reading": "read read_text",
    "io.tagged_text": "TaggedText",
    "io.text_columns": "TaggedTexts",
    "io.writing": "write",
    "tagger.inspection.explanation": "Explanation",
    "tagger.inspection.overview": "Overview",
    "tagger.tools.auditing": "audit",
    "tagger.tools.redacting": "redact redact_file",
    "tagger.tools.search": "Trial Tuning tune",
    "tagger.tools.selection": "select",
    "tagger.drift.report": "Drift",
    "tagger.tagger": "Tagger load",
    "tagger.training.stages": "TrainingInterrupted train",
}
__all__, __getattr__ = lazy_exports(__name__, _EXPORTS)
sys.meta_path.insert(0, OldNames())


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
