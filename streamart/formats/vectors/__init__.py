"""The formats whose values already are bits: `vector` and `packed`."""
