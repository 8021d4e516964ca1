"""What only maintainers run: the teacher, the benchmark's peer and bundling."""
