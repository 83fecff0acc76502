"""What belongs to chapter 05 alone."""
