"""Bursts: electrode pops, muscle and movement. Each is recognised by its own signs, never by size alone."""
