"""Bytes to bits. `registry.py` lists the formats."""
