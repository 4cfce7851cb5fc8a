"""How patterns fit log lines and records."""
