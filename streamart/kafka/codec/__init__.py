"""Kafka's record batches to columns and back."""
