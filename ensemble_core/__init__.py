"""Ensembles on tabular data: the library beneath the Foldstack service."""
