"""The chain tagger: its features, training, prediction and tools."""

from typing import TYPE_CHECKING

from crfdm.base.exports import lazy_exports

if TYPE_CHECKING:
    from crfdm.tagger.model.chain import TemplateModel, tagging_tokenizer
    from crfdm.tagger.model.storage import load_model
    from crfdm.tagger.redaction import STYLES, THRESHOLD
    from crfdm.tagger.training.files import TextReader
    from crfdm.tagger.training.options import ADVANCED, GROUPS, TrainOptions
    from crfdm.tagger.training.semi.adapt.plan import too_little_text
    from crfdm.tagger.training.stages import train_on
    from crfdm.tagger.training.trainers import ALGORITHMS

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "training.semi.adapt.plan": "too_little_text",
        "model.chain": "TemplateModel tagging_tokenizer",
        "training.options": "ADVANCED GROUPS TrainOptions",
        "redaction": "STYLES THRESHOLD",
        "model.storage": "load_model",
        "training.trainers": "ALGORITHMS",
        "training.files": "TextReader",
        "training.stages": "train_on",
    },
)
