"""A gateway with many nodes, open pages and streaming turns, for `scale` and `soak`."""
