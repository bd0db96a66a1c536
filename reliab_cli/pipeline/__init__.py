"""A trained model with its preprocessing, and its file."""
