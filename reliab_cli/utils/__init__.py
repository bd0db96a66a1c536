"""Safe file writing, errors, and the wording of messages."""
