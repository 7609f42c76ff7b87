"""The Python client of the HTTP API. Each feature adds its methods in a module of its own."""
