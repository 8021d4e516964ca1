"""Documents to the passages that are read for a question."""
