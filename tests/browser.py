"""Headless Chromium, driven over its DevTools pipe."""

import base64
import json
import subprocess
import tempfile
from pathlib import Path

from lab.cache import need

FLAGS = "--headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run --hide-scrollbars"


class Page:
    """`with Page(file) as page:`. `page.events` has what the browser reported, such as errors and requests."""

    def __init__(self, file, width=1440, height=900):
        need("chromium")
        self._profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # It listens on descriptor 3 and answers on 4. No name resolves, so it cannot leave this machine.
        start = f'exec chromium {FLAGS} --remote-debugging-pipe "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        options = f"--user-data-dir={self._profile.name}", "--host-resolver-rules=MAP * ~NOTFOUND"
        self._process = subprocess.Popen(
            ["timeout", "300", "sh", "-c", start, "sh", *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._pending, self._session, self.events = b"", {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.resize(width, height)
        self.open(file)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._session = {}
        self._send("Browser.close", {})
        self._process.communicate()
        self._profile.cleanup()

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def open(self, file):
        self.events.clear()
        self.call("Page.navigate", url=Path(file).as_uri())
        while not self.seen("Page.loadEventFired"):
            self.events.append(self._receive())

    def seen(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def js(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def call(self, method, **parameters):
        self._send(method, parameters)
        while "id" not in (message := self._receive()):
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def _send(self, method, parameters):
        message = {"id": 1, "method": method, "params": parameters} | self._session
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()

    def _receive(self):
        while b"\0" not in self._pending:
            chunk = self._process.stdout.read1()
            assert chunk, "Chromium has ended"
            self._pending += chunk
        message, _, self._pending = self._pending.partition(b"\0")
        return json.loads(message)
