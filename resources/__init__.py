"""Data files that ship with Samovar."""
