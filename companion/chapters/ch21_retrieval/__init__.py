"""What belongs to chapter 21 alone."""
