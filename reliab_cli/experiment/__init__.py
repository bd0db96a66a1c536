"""From a config to stored scores: planning, running and caching the fits."""
