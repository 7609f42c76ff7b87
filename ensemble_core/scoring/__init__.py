"""How predictions are judged: metrics, the rule that turns probabilities into labels, reports."""
