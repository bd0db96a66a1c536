"""`auto`: its members, their plan, and the blend of their scores."""
