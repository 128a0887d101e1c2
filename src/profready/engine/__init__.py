"""The only code that reaches a host."""
