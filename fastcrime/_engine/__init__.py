"""Backend choice, threads, and the drivers that allocate, chunk and merge around each kernel."""
