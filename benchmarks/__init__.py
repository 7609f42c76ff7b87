"""Speed, memory and accuracy, as ratios beside the peers in one run."""
