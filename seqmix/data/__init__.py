"""From text or features to padded batches, in NumPy."""
