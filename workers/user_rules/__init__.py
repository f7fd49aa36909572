"""Rule files as users write them, in the format of ours: reading and checking them, and running their examples."""
