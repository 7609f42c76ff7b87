"""numba loops. Callers validate and allocate."""
