"""The page: a static client of the API, which holds no data and no logic of its own."""
