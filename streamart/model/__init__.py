"""Journal records and their fold. Nothing here does I/O or reads a clock."""
