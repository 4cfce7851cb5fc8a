"""Bytes to bits, and assignments to bytes."""
