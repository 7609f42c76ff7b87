"""A generalised additive model, whose smoothness is chosen from the rows."""
