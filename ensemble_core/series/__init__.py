"""Time in whole steps, and the past of each series as features."""
