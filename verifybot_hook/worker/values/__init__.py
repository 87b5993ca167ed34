"""Compares live values, and writes them back as source."""
