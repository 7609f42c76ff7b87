"""The user's own scikit-learn estimators, which only the library can train and load."""
