"""Data sets as people hold them, read into one decoded form."""
