"""What belongs to chapter 20 alone."""
