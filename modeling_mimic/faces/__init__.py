"""Finding faces, telling whether they can be read, and cutting them out."""
