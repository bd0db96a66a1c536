"""A module a command; each defines `command`."""
