"""What belongs to chapter 12 alone."""
