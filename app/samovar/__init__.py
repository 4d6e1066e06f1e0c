"""Samovar: a chat app for local language models in which no chat ever goes cold."""
