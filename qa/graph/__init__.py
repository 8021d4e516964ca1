"""Arrays to logits and loss, as pure functions of tensors. No files, no sessions, no flags.

Start at `model.read`. Shape letters: B rows of the batch, C context tokens, Q question tokens,
T time steps of either, l the hidden size, d any width.
"""
