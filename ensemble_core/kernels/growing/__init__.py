"""The tree trainer. `tree.grow` is its one kernel; the other modules are inlined parts of it."""
