"""What the server takes. docs/api.md states the same."""

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 7266
LARGEST_BODY = 48_000_000  # bytes
MOST_PICTURES = 100
MOST_REQUESTS = 64  # running or waiting
MOST_REQUESTS_OF_A_PROGRAM = 32  # so that one cannot keep the others out of the queue
MOST_PARTS = 10_000  # texts, calls and results; a template takes about a millisecond over each
MOST_STOP_STRINGS = 64
LONGEST_STOP_STRING = 1000
