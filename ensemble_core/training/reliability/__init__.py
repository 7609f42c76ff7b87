"""What a model keeps to judge later predictions: its errors, ranges and distributions."""
