"""Learning from unlabelled text, and decoding under corpus-wide counts. See docs/unlabelled.md."""

from crfdm.sequence.adaptation.decoding import constrained_model
from crfdm.sequence.adaptation.methods import adapt
from crfdm.sequence.adaptation.options import Options, adaptation_options

__all__ = ["Options", "adapt", "adaptation_options", "constrained_model"]
