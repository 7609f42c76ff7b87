"""Any learner, given held-out target encodings of text and of combinations of categories."""
