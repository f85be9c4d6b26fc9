"""Inference over binary labels that are all connected, split into star trees."""
