"""Label enhancement: recovering each row's label distribution from its 0/1 labels."""
