"""Imports a function, describes it, and runs recipes on it."""
