"""The kinds of problem that an experiment can pose. Each is one module, and one line of `task_registry`."""
