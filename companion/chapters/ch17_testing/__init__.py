"""What belongs to chapter 17 alone."""
