"""The library's estimators, and learning from a fixed data set."""
