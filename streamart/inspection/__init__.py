"""A model as people read it: its categories, its health, and the reasons for an answer."""
