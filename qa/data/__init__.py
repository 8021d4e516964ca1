"""Text to arrays: downloads, dataset formats, tokens, vectors and batches. No TensorFlow."""
