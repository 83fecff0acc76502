"""Pictures of agents and runs. Each is plain data with a text form and an HTML form."""
