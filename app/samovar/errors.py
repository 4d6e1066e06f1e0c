"""Failures that are the environment's or the input's fault. Any other exception is a bug."""


class SamovarError(Exception):
    """Its text is one line that names the cause, fit to show as it is."""


class ModelError(SamovarError):
    """A model cannot be found, fetched, converted or loaded."""


class DiskFullError(SamovarError):
    """There is no room for something that must be kept."""
