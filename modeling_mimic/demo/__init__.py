"""The demo: a page for photos, video and the camera."""
