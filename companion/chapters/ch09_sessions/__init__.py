"""What belongs to chapter 09 alone."""
