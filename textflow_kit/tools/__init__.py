"""Functions that a model can call: the decorator, and the graph tools."""
