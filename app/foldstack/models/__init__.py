"""Trained models, their names and their versions."""
