"""Keeps ids as the rules change: claims on events, what a migration merges, what a restore undoes."""
