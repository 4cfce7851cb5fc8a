"""Kafka's records as columns, with their headers and partitions."""
