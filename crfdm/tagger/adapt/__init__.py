"""Learning from unlabelled text, and decoding under corpus-wide counts."""

from typing import TYPE_CHECKING

from crfdm.base.exports import lazy_exports

if TYPE_CHECKING:
    from crfdm.tagger.adapt.methods import adapted, ready_to_adapt
    from crfdm.tagger.adapt.scored_text import constrained_model

__all__, __getattr__ = lazy_exports(
    __name__,
    {"methods": "adapted ready_to_adapt", "scored_text": "constrained_model"},
)
