"""What follows the evidence: estimates, intervals and sensitivity."""
