"""Which rows are held out, and why."""
