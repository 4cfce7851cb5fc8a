"""Metrics, health, logs and the live page."""
