"""Commands that measure the product and write `results/*.json`. Run them as `python -m benchmarks.NAME`."""
