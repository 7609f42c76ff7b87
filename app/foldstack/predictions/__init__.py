"""Predictions, in Foldstack's own protocol, MLflow's and the Open Inference Protocol (V2).

Each protocol parses a body into a `ParsedRequest`, and `dispatch` chooses where it runs. A file
is scored by `batch` in an offload process, and `writers` writes the response.
"""
