"""What belongs to chapter 16 alone."""
