"""A batch to logits, in a TensorFlow session or as an exported model."""
