"""Measuring a picture's noise."""
