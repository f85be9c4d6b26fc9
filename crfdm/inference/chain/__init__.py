"""Inference on linear chains."""

from crfdm.inference.chain.passes import ChainMarginals, ChainScores, argmax, marginals, path_score

__all__ = ["ChainMarginals", "ChainScores", "argmax", "marginals", "path_score"]
