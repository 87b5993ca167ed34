"""Runs in the project's interpreter (3.10+), under a private name. Imports nothing of ours outside itself."""
