"""Reads findings as other tools, people and models write them."""
