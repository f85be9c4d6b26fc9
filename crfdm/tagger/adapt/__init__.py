"""Learning from unlabelled text, and decoding under corpus-wide counts. See docs/unlabelled.md."""

from crfdm.tagger.adapt.methods import adapt
from crfdm.tagger.adapt.options import Options, adaptation_options
from crfdm.tagger.adapt.scored_text import constrained_model

__all__ = ["Options", "adapt", "adaptation_options", "constrained_model"]
