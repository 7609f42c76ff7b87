"""Whether the rows that a model serves still look like those that it trained on."""
