"""Saved KV state: names, files, index and disk budget."""
