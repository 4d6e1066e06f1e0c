"""What a model is given for a file or a folder. `reading` is the way in; parsers run in a child."""
