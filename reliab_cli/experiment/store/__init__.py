"""A results folder: scores, their record, the cache, and which files are ours."""
