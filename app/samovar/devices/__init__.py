"""GPUs and other computers that a model can run on."""
