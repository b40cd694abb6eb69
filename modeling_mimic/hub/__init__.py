"""Export, model cards and publishing."""
