"""Optimisers and their groups."""
