"""What belongs to chapter 23 alone."""
