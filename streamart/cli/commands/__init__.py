"""One module for each command, run by its `run(settings, args)`."""
