"""What several of the supervised selectors share."""
