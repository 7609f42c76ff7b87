"""Training shared by the learners that are not trees: their inputs and their solvers."""
