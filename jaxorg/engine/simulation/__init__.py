"""One run: its compiled loop, its cost, its segments and its checkpoints."""
