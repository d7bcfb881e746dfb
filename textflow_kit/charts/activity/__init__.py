"""PlantUML's activity diagrams: the statements, the flow between them, and their text."""
