"""Runs a test with another body, in the surroundings of the real one, and sees what it does."""
