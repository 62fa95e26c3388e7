"""What a society is made of: its arrays, records and programs."""
