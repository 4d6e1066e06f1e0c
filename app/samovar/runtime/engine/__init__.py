"""What runs inside the engine process. Nothing else may import it, as it loads llama.cpp."""
