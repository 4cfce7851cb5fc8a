"""A file or a pipe as batches of records."""
