"""The rules for parsing a single value.

Each rule is a plain function of one value, which a request calls directly. A column calls the
same function once for each distinct value that polars cannot read faster.
"""
