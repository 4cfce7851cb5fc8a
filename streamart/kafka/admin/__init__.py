"""Topics, rights and committed offsets."""
