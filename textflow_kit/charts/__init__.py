"""Flowcharts as graphs: the Chart, a reader for each notation, and drawing."""
