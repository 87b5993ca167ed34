"""Runs Hypothesis tests of one function."""
