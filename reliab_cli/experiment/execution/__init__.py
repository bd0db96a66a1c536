"""Where and in what order tasks run: workers, a cluster, the memory budget."""
