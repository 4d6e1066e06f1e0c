"""The list of chats, and search."""
