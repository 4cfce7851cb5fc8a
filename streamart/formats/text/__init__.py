"""Log lines into bits."""
