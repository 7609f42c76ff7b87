"""Predictions: one path, and the protocols that lead to it."""
