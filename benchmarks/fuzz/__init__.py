"""Feeds our parsers damaged and reshaped input, and says where one crashes, stalls or silently reads nothing."""
