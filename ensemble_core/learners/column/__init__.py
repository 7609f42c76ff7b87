"""Predictions made elsewhere, as a member."""
