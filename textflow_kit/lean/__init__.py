"""The strategy `lean`: a few relevant tools, and the chart only when the question needs it."""
