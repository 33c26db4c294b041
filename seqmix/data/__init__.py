"""From text files to padded batches, in NumPy."""
