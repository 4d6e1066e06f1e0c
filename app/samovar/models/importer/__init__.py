"""Converts a Hugging Face folder of Llama-architecture safetensors to GGUF, without PyTorch."""
