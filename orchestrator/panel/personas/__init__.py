"""Who reviews: the default personas, those that a repository declares, and the tools that each keeps."""
