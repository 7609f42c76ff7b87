"""The metrics, and the rule that turns probabilities into labels."""
