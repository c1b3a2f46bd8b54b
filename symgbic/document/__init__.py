"""What a report says, and the formats that it is set in."""
