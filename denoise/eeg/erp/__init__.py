"""Evoked responses."""
