"""The words that every other package speaks: Target, Snapshot, Policy, Finding, State and Step."""

DEFAULT_TIMEOUT = 20  # seconds for one host's audit
