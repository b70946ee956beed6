"""Real services with further accounts in the first tenant, and the benchmarks of roles and keys.

Usage: TENTER_BIN=BINARY python3 staff.py [gitea | jupyterhub | cost]...
"""

import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import servers
from api import Api
from office import SETTINGS, Office
from runs import LEAKS, QUICK, Run, certify, in_process
from servers import TENANTS, Server, basic

MOST_CALLS_FOR_AN_OPERATION = 100
MOST_REVIEWS = 10
GITEA_STAFF = {"writer": "write", "reader": "read"}
GITEA_UNITS = ["code", "issues", "pulls", "releases", "wiki", "projects", "packages", "actions"]
GITEA_SCOPES = ["issue", "misc", "notification", "organization", "package", "repository", "user"]
# go-gitea/gitea#37680: a member of an organisation is shown the teams that it is not in.
PUBLISHED_FLAWS = {("GET /orgs/{org}/teams", "service.no-side-door")}
HUB_STAFF = ["member", "viewer"]


@contextmanager
def gitea() -> Iterator[tuple[Server, str]]:
    """An owner, a revocable writer and a reader. Gitea mints a token only for a password."""
    with servers.gitea(more_users=list(GITEA_STAFF)) as server:
        owner = server.variables["ACME"].removeprefix("Authorization: ")
        scopes = ["all", *(f"read:{scope}" for scope in GITEA_SCOPES)]
        settings = f"scopes = {scopes}\n[tenants.acme]\nmint = 'ACME_LOGIN'\n"
        for name, permission in GITEA_STAFF.items():
            units = {f"repo.{unit}": permission for unit in GITEA_UNITS}
            team = {"name": f"{name}-team", "units_map": units, "includes_all_repositories": True}
            made = server.send_json(
                "POST", "/api/v1/orgs/acme-org/teams", team, authorization=owner
            )
            server.ask("PUT", f"/api/v1/teams/{made['id']}/members/{name}", authorization=owner)
            token = server.send_json(
                "POST",
                f"/api/v1/users/{name}/tokens",
                {"name": "tests", "scopes": ["all"]},
                authorization=basic(name, f"password of {name}"),
            )
            server.variables[name.upper()] = f"Authorization: token {token['sha1']}"
            settings += account(name, f"mint = '{name.upper()}_LOGIN'")
        for name in ["acme", *GITEA_STAFF]:
            login = basic(name, f"password of {name}")
            server.variables[f"{name.upper()}_LOGIN"] = f"Authorization: {login}"
        yield server, settings


@contextmanager
def jupyterhub() -> Iterator[tuple[Server, str]]:
    """An administrator of the hub, a plain user, and one who may read all users."""
    tokens = {secrets.token_hex(16): name for name in HUB_STAFF}
    with servers.jupyterhub(staff=tokens) as server:
        for token, name in tokens.items():
            server.variables[name.upper()] = f"Authorization: token {token}"
        scopes = "scopes = ['inherit', 'read:users!user']\n"
        yield server, scopes + "".join(map(account, HUB_STAFF))


def account(name: str, more: str = "") -> str:
    is_read_only, is_revocable = name in ("reader", "viewer"), name == "writer"
    stated = f"read-only = {is_read_only}\nrevocable = {is_revocable}".lower()
    return f"[accounts.'acme/{name}']\nvariable = '{name.upper()}'\n{stated}\n{more}\n"


def with_settings(server: Server, settings: str, *flags: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tenter.toml").write_text(settings)
        return certify(server, QUICK, *flags, folder=folder)


def on_a_real_service(server: Server, settings: str, profile: str) -> bool:
    run = with_settings(server, settings)
    for name in TENANTS:
        server.ask("GET", profile, authorization=server.variables[name.upper()].partition(": ")[2])
    print(f"{run.report['stats']['steps']:,} calls in {run.seconds:.0f} s; exit {run.code}")
    for row in run.report["requirements"]:
        print(f"{row['id']}: {row['status']}, {row['witnesses']} witnesses")
    for review in run.report.get("reviews", []):
        print(f"For review: {review['title']}: {', '.join(review['places'])}")
    failures = failures_of(run) - PUBLISHED_FLAWS
    leaks = {(name, requirement) for name, requirement in failures if requirement in LEAKS}
    if leaks:
        # `measure.py` judges the leaks that show without further accounts.
        failures -= leaks & failures_of(certify(server, QUICK))
    return not failures and len(run.report.get("reviews", [])) <= MOST_REVIEWS


def failures_of(run: Run) -> set[tuple[str, str]]:
    return {(name, requirement) for name, ids in run.failing.items() for requirement in ids}


def calls_to_the_office(has_accounts: bool) -> tuple[int, int]:
    """The calls of one run, and the number of operations."""
    api = Api()
    office = Office(api)
    bounds = ["--read-only=acme/viewer", "--revocable=acme/leaver", "--revocation-grace=0s"]
    with in_process(api) as server:
        server.variables |= office.variables
        stated = "\n".join(SETTINGS.values())
        settings, flags = (stated, office.flags + bounds) if has_accounts else ("", [])
        if with_settings(server, settings, *flags).violated:
            raise RuntimeError("a correct service failed")
    return len(api.requests), len(api.routes)


def cost() -> bool:
    (few, operations), (many, _) = map(calls_to_the_office, [False, True])
    each = (many - few) / operations
    print(
        f"{few:,} calls, and {many:,} with three accounts: {each:.0f} more for each of {operations}"
    )
    return each <= MOST_CALLS_FOR_AN_OPERATION


def measure(name: str) -> bool:
    if name == "cost":
        return cost()
    start, profile = {
        "gitea": (gitea, "/api/v1/user"),
        "jupyterhub": (jupyterhub, "/hub/api/user"),
    }[name]
    with start() as (server, settings):
        return on_a_real_service(server, settings, profile)


if __name__ == "__main__":
    results = [measure(name) for name in sys.argv[1:] or ["cost", "jupyterhub", "gitea"]]
    sys.exit(not all(results))
