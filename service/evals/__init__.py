"""Judge the desk on cases.yaml, with whichever model the settings name."""
