"""The formats whose bits are hashes of words and fields: `text`, `json` and `csv`."""
