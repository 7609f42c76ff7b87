"""Decision trees, random forests and extra trees."""
