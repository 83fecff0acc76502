"""What belongs to chapter 06 alone."""
