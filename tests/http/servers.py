"""Starts the services that the HTTP subject is tried on. Each listens on loopback only."""

import base64
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import tracker

Json: TypeAlias = Any
HERE = Path(__file__).resolve().parent
ENVIRONMENTS = HERE.parents[1] / os.environ.get("CARGO_TARGET_DIR", "target") / "adapters"
TENANTS = ("acme", "globex")
SECONDS_TO_START = 300


@dataclass
class Server:
    url: str
    document: str
    # The variables that hold the tenants' header lines.
    variables: dict[str, str]

    @property
    def flags(self) -> list[str]:
        tenants = [f"--tenant={name}={name.upper()}" for name in TENANTS]
        return [f"--openapi={self.url}{self.document}", f"--url={self.url}", *tenants]

    def ask(self, method: str, path: str, body: bytes | None = None, **headers: str) -> Json:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        request = urllib.request.Request(self.url + path, body, named, method=method)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=SECONDS_TO_START) as reply:
            return json.load(reply)

    def send_json(self, method: str, path: str, body: Json) -> Json:
        return self.ask(method, path, json.dumps(body).encode(), content_type="application/json")


@contextmanager
def running(command: Sequence[str | Path], **options: Json) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def own(*arguments: str) -> Iterator[Server]:
    """The tracker, with these arguments."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        command = [sys.executable, str(HERE / "tracker.py"), f"--fd={listener.fileno()}"]
        lines = {name.upper(): f"Authorization: Bearer {tracker.token(name)}" for name in TENANTS}
        with running([*command, *arguments], pass_fds=[listener.fileno()]):
            yield Server(f"http://127.0.0.1:{listener.getsockname()[1]}", "/openapi.json", lines)


@contextmanager
def on_a_free_port(command: Sequence[str | Path], folder: str, **variables: str) -> Iterator[str]:
    """Runs a command whose last argument is the port, and waits until it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = os.environ | {"HOME": folder, "DO_NOT_TRACK": "true"} | variables
    log = Path(folder, "log")
    with (
        log.open("wb") as sink,
        running(
            [*command, str(port)], cwd=folder, env=environment, stdout=sink, stderr=sink
        ) as process,
    ):
        deadline = time.monotonic() + SECONDS_TO_START
        while True:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-4000:]}")
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"


@contextmanager
def kinto() -> Iterator[Server]:
    program = ENVIRONMENTS / "venv" / "bin" / "kinto"
    with tempfile.TemporaryDirectory() as folder:
        init = ["init", "--backend=memory", "--cache-backend=memory", "--host=127.0.0.1"]
        subprocess.run([program, *init], cwd=folder, check=True, capture_output=True)
        settings = Path(folder, "config", "kinto.ini")
        # Hashing a password takes longer than the rest of a request.
        cached = "[app:main]\nkinto.account_cache_ttl_seconds = 3600"
        settings.write_text(settings.read_text().replace("[app:main]", cached))
        start: list[str | Path] = [program, "start", "--port"]
        creators = {"KINTO_BUCKET_CREATE_PRINCIPALS": "system.Authenticated"}
        with on_a_free_port(start, folder, **creators) as url:
            server = Server(url, "/v1/__api__", {})
            for name in TENANTS:
                password = f"password of {name}"
                server.send_json("PUT", f"/v1/accounts/{name}", {"data": {"password": password}})
                login = base64.b64encode(f"{name}:{password}".encode()).decode()
                server.variables[name.upper()] = f"Authorization: Basic {login}"
            yield server


@contextmanager
def langflow(release: str) -> Iterator[Server]:
    uvicorn = ENVIRONMENTS / f"langflow-{release}" / "bin" / "uvicorn"
    start: list[str | Path] = [uvicorn, "--factory", "langflow.main:create_app", "--loop=asyncio"]
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "SUPERUSER": "admin",
            "SUPERUSER_PASSWORD": "password of admin",
            "CONFIG_DIR": folder,
            "DATABASE_URL": f"sqlite:///{folder}/langflow.db",
            "AUTO_LOGIN": "false",
            "NEW_USER_IS_ACTIVE": "true",
            "STORE": "false",
            "STORE_URL": "http://store.invalid",
            "LOG_LEVEL": "critical",
        }
        variables = {f"LANGFLOW_{name}": value for name, value in settings.items()}
        with on_a_free_port([*start, "--host=127.0.0.1", "--port"], folder, **variables) as url:
            server = Server(url, "/openapi.json", {})
            for name in TENANTS:
                login = {"username": name, "password": f"password of {name}"}
                server.send_json("POST", "/api/v1/users/", login)
                reply = server.ask("POST", "/api/v1/login", urllib.parse.urlencode(login).encode())
                server.variables[name.upper()] = f"Authorization: Bearer {reply['access_token']}"
            yield server
