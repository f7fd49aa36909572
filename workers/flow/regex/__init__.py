"""What a regular expression costs and what it proves, in the dialect of each language. No pattern is ever compiled."""
