"""Match-LSTM question answering."""
