"""Readers that turn each kind of source into Cells. A file's content decides its format."""
