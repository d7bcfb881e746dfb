"""Graphviz, from the pygraphviz wheel, run in a process of its own."""
