"""Dialogs. Each is imported when it is first opened, and none runs an event loop of its own."""
