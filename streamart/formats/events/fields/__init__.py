"""The `json` and `csv` formats: records with named fields."""
