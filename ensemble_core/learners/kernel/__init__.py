"""Kernel regression with a learned distance."""
