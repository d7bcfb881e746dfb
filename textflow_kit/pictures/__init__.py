"""A picture as a chart, by OCR and line tracing. `tracing.py` puts the stages together."""
