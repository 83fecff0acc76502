"""What belongs to chapter 03 alone."""
