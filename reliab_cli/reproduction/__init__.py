"""The two papers: their figures, their claims, and our known deviations from them."""
