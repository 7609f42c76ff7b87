"""What is decided before any fit: the roles of columns, the goal, the splits and the cost."""
