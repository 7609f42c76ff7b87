"""How the `boosting` learner trains: what LightGBM is given, and how its trees become arrays."""
