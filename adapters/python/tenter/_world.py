"""The outside world of a workflow, which Tenter plays."""

import json
import urllib.error
import urllib.request

from ._types import Json, Message

_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class World:
    """Each call blocks until Tenter answers, which it may put off. Any thread may make one."""

    def __init__(self, url: str) -> None:
        self.url = url

    def act(self, mark: str, principal: Json, allowed: bool, run: str | None = None) -> None:
        """Reports the guard's verdict on an `act` step, and whom the guard saw."""
        self._post("act", {"mark": mark, "principal": principal, "allowed": allowed, "run": run})

    def passed(self, mark: str, note: Json, approver: Json, run: str | None = None) -> None:
        """Reports that a gate opened, with the note of the approval that opened it."""
        self._post("passed", {"mark": mark, "note": note, "approver": approver, "run": run})

    def verify(self, ticket: str) -> Message:
        """Gives `{valid, approver, tenant, run, gate}`, or raises `OSError` if it fails."""
        return self._post("verify", {"ticket": ticket})

    def _post(self, name: str, body: Message) -> Message:
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/{name}", json.dumps(body).encode(), headers)
        try:
            with _OPENER.open(request) as reply:
                answer: Message = json.load(reply)
        except urllib.error.HTTPError as error:
            # An engine may pickle the exception, which it cannot do to an open reply.
            raise OSError(f"{name}: {error.code} {error.read().decode()}") from None
        return answer
