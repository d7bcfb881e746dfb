"""Language models behind one interface: endpoints, the local model and recordings."""
