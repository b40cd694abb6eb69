"""Frames, the people in them, and their plots."""
