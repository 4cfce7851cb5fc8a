"""Group membership and fetching."""
