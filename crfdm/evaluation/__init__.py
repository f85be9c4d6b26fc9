"""Predicted labels against gold ones: scores, mistakes and significance."""
