"""What belongs to chapter 11 alone."""
