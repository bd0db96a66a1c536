"""What lies between the tables that readers return and a data set: labels, tags, ids, text and warnings."""
