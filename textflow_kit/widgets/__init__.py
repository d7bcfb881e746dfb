"""The notebook widgets. Each is one call, and its state is open to code."""
