"""Markdown, as models write it."""
