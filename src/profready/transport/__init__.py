"""The ways into a host, and the root shell that runs over any of them.

Sockets and subprocesses here are gevent's: both the CLI and pyinfra patch them in before anything connects.
"""
