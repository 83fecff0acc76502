"""What belongs to chapter 22 alone."""
