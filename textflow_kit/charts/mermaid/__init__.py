"""The Mermaid flowchart reader. Start at reader.py."""
