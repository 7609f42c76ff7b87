"""Gradient-boosted trees, trained by LightGBM and served as arrays."""
