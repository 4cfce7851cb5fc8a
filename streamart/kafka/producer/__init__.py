"""Transactions, and plain writes for `streamart send`."""
