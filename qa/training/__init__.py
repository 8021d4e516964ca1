"""From examples to a trained run: preprocessing, batches, updates and the loop."""
