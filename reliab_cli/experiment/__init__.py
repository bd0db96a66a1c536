"""From a config to stored scores: splits, tasks, cache and executors."""
