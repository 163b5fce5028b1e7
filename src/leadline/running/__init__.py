"""The run loop, and the places where it runs trials."""
