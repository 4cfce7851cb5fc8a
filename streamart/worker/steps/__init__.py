"""The steps that one batch goes through, from decoding to its counts."""
