"""The engine. It imports only NumPy and SciPy, and is copied into generated modules."""
