"""The tree trainer. `tree.grow` is its one kernel; the other modules are inlined parts of it.

numba's disk cache watches only `tree.py`, so touch that file after changing another.
"""
