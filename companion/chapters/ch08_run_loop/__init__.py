"""What belongs to chapter 08 alone."""
