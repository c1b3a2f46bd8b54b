"""Each kind of derivation as a document."""
