"""The only code that reads sources or writes results."""
