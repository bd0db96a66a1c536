"""The units of work: a module for each kind of task."""
