"""Podcast downloads from Caddy's access log, following the IAB measurement guidelines."""
