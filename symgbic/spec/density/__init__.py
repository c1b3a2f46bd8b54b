"""From a density as a textbook prints it to the natural form."""
