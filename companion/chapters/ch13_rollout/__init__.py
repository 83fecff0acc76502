"""What belongs to chapter 13 alone."""
