"""Records what the project's tests do as recipes."""
