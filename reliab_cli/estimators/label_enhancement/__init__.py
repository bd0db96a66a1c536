"""Label enhancement: from 0/1 labels to degrees of importance."""
