"""Logits to answers: the span search, long documents, and batching. No TensorFlow."""
