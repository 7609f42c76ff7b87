"""Kernel regression under a learned metric."""
