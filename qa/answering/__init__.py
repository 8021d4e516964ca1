"""Passages to answers: batching, the span search and excerpts."""
