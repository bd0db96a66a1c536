"""What a config can say, and reading one."""
