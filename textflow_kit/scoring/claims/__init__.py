"""What a free-form reply claims: a count, a yes or a no, or some names."""
