"""Tokens to pretrained vectors. Nothing here imports an extra until a model needs it."""
