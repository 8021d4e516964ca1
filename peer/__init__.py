"""DistilBERT for SQuAD: the benchmark's peer and the bundled reader's teacher. Not part of `qa`."""
