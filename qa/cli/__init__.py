"""One module for each command: flags in, a call, text out. Slow imports wait until `run`."""
