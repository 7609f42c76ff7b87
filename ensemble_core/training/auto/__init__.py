"""The method `auto`, which searches for members within a time limit."""
