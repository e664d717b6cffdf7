"""Frames, bands and volumes."""
