"""Whether a reply is right, and why not."""
