"""kafka-python's clients: their settings, their errors and their private parts."""
