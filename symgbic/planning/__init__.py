"""How many rows a group needs before GBIC can be trusted."""
