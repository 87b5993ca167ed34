"""Imports the project from its laid-out tree, and finds its objects and files."""
