"""The analyzer over HTTP, and what the demo shares with it."""
