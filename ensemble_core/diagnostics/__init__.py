"""What is measured about a trained ensemble, beyond its score."""
