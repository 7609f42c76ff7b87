"""The saved schema, which turns each column of a table into numeric features."""
