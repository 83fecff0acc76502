"""What belongs to chapter 10 alone."""
