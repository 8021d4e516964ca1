"""Files of questions to `Example`s, and the downloads of public data."""
