"""Fitting a training to the machine: memory, precision, compilation and ranks."""
