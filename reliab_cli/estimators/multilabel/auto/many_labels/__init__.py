"""What `auto` does with thousands of labels: a label tree, blended with nearest neighbours."""
