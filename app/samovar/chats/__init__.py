"""Transcripts: a message tree in SQLite, search, import and export."""
