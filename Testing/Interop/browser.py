"""Opens a local page in headless Chromium, through the DevTools protocol on a pair of pipes.

As a script it saves a picture of a report: browser.py PAGE PICTURE.png [SELECTOR [WIDTH]]
"""

import base64
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

# Chromium listens on descriptor 3 and answers on 4. Its sandbox refuses root, which CI is.
COMMAND = (
    'exec timeout 300 chromium --headless --no-sandbox --remote-debugging-pipe --user-data-dir="$0" '
    "--disable-gpu --hide-scrollbars --disable-dev-shm-usage "
    "--disable-background-networking --disable-component-update "
    '--no-first-run --host-resolver-rules="MAP * ~NOTFOUND" about:blank 3<&0 4>&1 </dev/null >/dev/null 2>&1'
)
DRAWN = """new Promise(function check(done) {
    document.body.hasAttribute("aria-busy") ? setTimeout(check, 20, done) : done(); })"""


class Page:
    def __init__(self, commands: IO[bytes], answers: IO[bytes]) -> None:
        self._commands, self._answers = commands, answers
        self._session: dict[str, str] = {}
        self._events: list[dict[str, Any]] = []
        target = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self._call(f"{domain}.enable")

    def _receive(self) -> dict[str, Any]:
        text = bytearray()
        while (byte := self._answers.read(1)) != b"\0":
            if not byte:
                raise RuntimeError("Chromium ended without an answer.")
            text += byte
        message: dict[str, Any] = json.loads(text)
        if "method" in message:
            self._events.append(message)
        return message

    def _call(self, method: str, **parameters: object) -> dict[str, Any]:
        message = {"id": 1, "method": method, "params": parameters, **self._session}
        self._commands.write(json.dumps(message).encode() + b"\0")
        self._commands.flush()
        while "id" not in (answer := self._receive()):
            pass
        if "error" in answer or "exceptionDetails" in answer["result"]:
            raise RuntimeError(f"{method}: {answer}")
        return dict(answer["result"])

    def _heard(self, *methods: str) -> list[dict[str, Any]]:
        return [event["params"] for event in self._events if event["method"] in methods]

    def load(self, path: Path, width: int = 1200) -> None:
        self._call(
            "Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False
        )
        self._events.clear()
        self._call("Page.navigate", url=path.resolve().as_uri())
        while not self._heard("Page.loadEventFired"):
            self._receive()
        self.run("")

    def run(self, script: str) -> Any:
        """Returns the script's value, once the pictures that it asked for are drawn."""
        result = self._call("Runtime.evaluate", expression=script, returnByValue=True)
        self._call("Runtime.evaluate", expression=DRAWN, awaitPromise=True)
        return result["result"].get("value")

    def problems(self) -> list[dict[str, Any]]:
        return self._heard("Runtime.exceptionThrown", "Log.entryAdded")

    def requests(self) -> list[str]:
        return [event["request"]["url"] for event in self._heard("Network.requestWillBeSent")]

    def picture(self, selector: str) -> bytes:
        box = self.run(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")
        shot = self._call("Page.captureScreenshot", clip=box | {"scale": 1}, captureBeyondViewport=True)
        return base64.b64decode(shot["data"])


@contextmanager
def browser() -> Iterator[Page]:
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
        subprocess.Popen(
            ["sh", "-c", COMMAND, profile], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as process,
    ):
        assert process.stdin and process.stdout
        try:
            yield Page(process.stdin, process.stdout)
        finally:
            process.terminate()


def save_picture(report: str, picture: str, selector: str = "main", width: str = "1200") -> None:
    with browser() as page:
        page.load(Path(report), int(width))
        Path(picture).write_bytes(page.picture(selector))
        if page.problems():
            sys.exit(str(page.problems()))


if __name__ == "__main__":
    save_picture(*sys.argv[1:])
