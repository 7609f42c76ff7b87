"""Keys for a team, each with a role."""
