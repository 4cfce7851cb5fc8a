"""Where a group's model is kept, and how a worker loads, follows and verifies it."""
