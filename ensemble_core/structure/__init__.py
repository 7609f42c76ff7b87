"""Finding, from a table's values, its time column, its series and its repeated groups."""
