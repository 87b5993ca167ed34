"""Recipes: where they come from, how they change, and how far they are trusted."""
