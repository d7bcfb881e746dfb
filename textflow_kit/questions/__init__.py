"""Data sets of questions: reading, generating and auditing them."""
