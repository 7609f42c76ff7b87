"""The web UI: a static client of the API, which holds no data of its own."""
