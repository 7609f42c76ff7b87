"""A trained model and its file. This is all that serving needs, and it imports no training."""
