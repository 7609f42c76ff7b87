"""The process pool that handles large requests, so that they do not stall small ones."""
