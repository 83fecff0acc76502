"""What belongs to chapter 00 alone."""
