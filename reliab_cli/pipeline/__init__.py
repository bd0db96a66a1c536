"""The one training path, the trained model with its preprocessing, and the model's file."""
