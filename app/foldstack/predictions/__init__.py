"""Predictions: one path, and the protocols that lead to it.

body → `native`, `mlflow` or `v2` → Question → `lanes` (event loop, thread or scorer) → Reply
file → `batch` (in a scorer) → `writers` → Reply
"""
