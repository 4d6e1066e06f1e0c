"""The engine process, and a turn from request to saved state."""
