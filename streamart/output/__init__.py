"""What goes out: assignments and dead letters as bytes, and text for terminals."""
