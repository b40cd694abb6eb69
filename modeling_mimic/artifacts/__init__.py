"""A model's folder: finding it, its preprocessing and the record of its run."""
