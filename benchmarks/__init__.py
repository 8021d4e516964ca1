"""`make bench`: every ratio in docs/performance.md, from one run."""
