"""What belongs to chapter 07 alone."""
