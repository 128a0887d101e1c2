"""What can go wrong with one host. None of it stops the others."""


class HostError(Exception):
    """Its message is shown as the host's error."""


class StalePlan(HostError):
    def __init__(self) -> None:
        super().__init__("the host changed after the plan was made, so nothing was done; run this again")


class TimedOut(HostError):
    def __init__(self, seconds: float, received: bytes) -> None:
        super().__init__(f"no answer within {seconds:.0f} s")
        self.received = received
