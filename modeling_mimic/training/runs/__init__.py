"""Whole runs and studies: from a recipe and data to a finished folder."""
