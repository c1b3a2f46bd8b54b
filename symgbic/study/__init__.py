"""From data files and what the user asks of them to an answer, with no command line."""
