"""What belongs to chapter 15 alone."""
