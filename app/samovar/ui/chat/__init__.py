"""The open chat: its state, the page that shows it, and what keeps the two in step."""
