"""What belongs to chapter 18 alone."""
