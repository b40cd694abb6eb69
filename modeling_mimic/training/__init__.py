"""The one trainer, and what a recipe feeds it."""
