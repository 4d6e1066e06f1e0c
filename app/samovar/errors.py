"""Failures that are the environment's or the input's fault. Any other exception is a bug."""


class SamovarError(Exception):
    """Its text is one line that names the cause, fit to show as it is."""


class ModelError(SamovarError):
    """A model cannot be found, fetched, converted or loaded."""


class DiskFullError(SamovarError):
    """There is no room for something that must be kept."""


class RequestError(SamovarError):
    """What the model was asked is at fault."""


class RejectedChatError(ModelError, RequestError):
    """A model's template does not take this conversation."""


class NeedsReadingError(SamovarError):
    """A request is about the whole of a long document, which a few passages cannot answer."""


class TooLongError(RequestError):
    def __init__(self, text: str, needed: int = 0, limit: int = 0) -> None:
        super().__init__(text)
        self.needed = needed  # tokens
        self.limit = limit
