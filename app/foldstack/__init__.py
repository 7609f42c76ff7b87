"""The Foldstack service."""
