"""Finding, getting and setting up models."""

from samovar.ui.picker.dialog import ModelPicker
from samovar.ui.picker.first_offer import FirstModelOffer
from samovar.ui.picker.opening import browse_for_model, is_model_file, open_model_file

__all__ = ["FirstModelOffer", "ModelPicker", "browse_for_model", "is_model_file", "open_model_file"]
