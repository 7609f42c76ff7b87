"""A multilayer perceptron over learned embeddings."""
