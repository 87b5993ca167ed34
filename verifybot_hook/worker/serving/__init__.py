"""Starts workers and answers the main process's requests."""
