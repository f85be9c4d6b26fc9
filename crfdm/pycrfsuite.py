"""python-crfsuite's `Trainer`, `Tagger` and `ItemSequence`, with its arguments, methods and model files.

Write `from crfdm import pycrfsuite` in place of `import pycrfsuite`.
"""

from crfdm.compat.crfsuite.item_sequence import ItemSequence
from crfdm.compat.crfsuite.tagger import CrfsuiteTagger as Tagger
from crfdm.compat.crfsuite.trainer import Trainer

__all__ = ["ItemSequence", "Tagger", "Trainer"]
