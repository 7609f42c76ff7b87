"""The processes behind `foldstack serve`, and how they start and stop together."""
