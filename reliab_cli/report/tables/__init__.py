"""What each table holds, as plain text."""
