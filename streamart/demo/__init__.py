"""The demo's event source and its local broker."""
