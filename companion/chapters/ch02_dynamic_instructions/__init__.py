"""What belongs to chapter 02 alone."""
