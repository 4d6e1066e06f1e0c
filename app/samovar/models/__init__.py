"""Find, download, convert and configure model files."""
