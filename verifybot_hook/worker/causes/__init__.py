"""Finds out why tested code failed: by its own fault, or by what our surroundings lack."""
