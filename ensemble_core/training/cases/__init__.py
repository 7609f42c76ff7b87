"""Known and new rows, each of which is trained on its own features and splits."""
