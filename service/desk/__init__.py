"""A support desk on the OpenAI Agents SDK. The README has a reading order."""
