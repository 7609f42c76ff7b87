"""Backing up the records and files as a data folder, and restoring them to any store."""
