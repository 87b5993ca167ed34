"""Runs the project's tests with the project's own runner."""
