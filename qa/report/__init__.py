"""Figures, error analysis and the table of results. Reads run folders only."""
