"""Watching served models: drift from counts, and live scores from outcomes that arrive later.

request → `recorder` (memory) → `spool` (this machine's disk) → `writer` → the database

Requests take only the first step, so none waits for the database or fails with it.
"""
