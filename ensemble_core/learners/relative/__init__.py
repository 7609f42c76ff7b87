"""Members that learn the target relative to a simple forecast of its series."""
