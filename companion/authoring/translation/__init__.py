"""Keep each translation in step with the English: what to translate, and what comes of it."""
