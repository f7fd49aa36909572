"""Where findings meet the source: checked places, excerpts, anchors and removed secrets."""
