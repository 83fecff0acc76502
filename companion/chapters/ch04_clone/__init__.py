"""What belongs to chapter 04 alone."""
