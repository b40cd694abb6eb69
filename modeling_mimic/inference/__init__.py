"""From photos and video to expressions, without torch."""
