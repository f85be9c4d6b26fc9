"""Flat classification and regression."""
