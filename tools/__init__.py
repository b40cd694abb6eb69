"""Commands that keep the manual in step with the code."""
