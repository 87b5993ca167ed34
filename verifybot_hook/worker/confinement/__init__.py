"""Keeps tested code from the user's files, secrets and network."""
