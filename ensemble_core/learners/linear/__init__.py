"""Least squares, logistic regression, ridge, polynomials and the pocket perceptron."""
