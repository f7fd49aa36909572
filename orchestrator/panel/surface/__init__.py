"""What a panel reviews: from a diff or from paths to shards of text, and a tree for the reviewers to read."""
