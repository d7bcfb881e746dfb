"""The steps from a chart to SVG: measure the text, size the shapes, lay them out, paint."""
