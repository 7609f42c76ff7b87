"""What is measured about a trained ensemble, and the report that holds it."""
