"""What belongs to chapter 14 alone."""
