"""Teaches the register reader a site's own displays, from the wheel alone."""
