"""Inference on linear chains."""

from crfdm.inference.chain.passes import ChainMarginals, ChainScores, argmax, log_partition, marginals

__all__ = ["ChainMarginals", "ChainScores", "argmax", "log_partition", "marginals"]
