"""Bytes to arrays: decoding, tokens, spelling, batches and limits."""
