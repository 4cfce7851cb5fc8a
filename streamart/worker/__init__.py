"""The batch loop, written against a small interface for a log."""
