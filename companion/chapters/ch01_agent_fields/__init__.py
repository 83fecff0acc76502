"""What belongs to chapter 01 alone."""
