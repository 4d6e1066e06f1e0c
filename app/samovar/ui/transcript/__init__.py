"""The transcript: a branch of a chat, as a column to read."""

from samovar.ui.transcript.view import TranscriptView

__all__ = ["TranscriptView"]
