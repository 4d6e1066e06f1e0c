"""Pictures in the window: small, at full size, and on their way in from the clipboard."""
