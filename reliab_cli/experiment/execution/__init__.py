"""Where and in what order fits run: workers, a cluster, the memory budget."""
