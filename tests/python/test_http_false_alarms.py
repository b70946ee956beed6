"""Correct services pass. Beside some stands the nearest fault, which must still fail."""

import base64
import hashlib
import itertools
import json
import secrets
import signal
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from api import INTEGER, ORGS, TEXT, TOKENS, Reply, content, error, fields, one_of, parameter

pytest_plugins = ["http_fixtures"]
pytestmark = pytest.mark.sampled


def test_a_plain_service_has_every_operation_checked(api, tenter):
    notes = api.collection()
    run = tenter.certify()
    run.assert_passed(*api.routes)
    assert (notes.rows, run.coverage["leftBehind"], run.report.get("reviews")) == ({}, {}, None)


@pytest.mark.parametrize(
    "refusal",
    [Reply(302, headers={"Location": "/login"}), error(403, "forbidden")],
    ids=["302", "403"],
)
def test_a_foreign_id_may_be_refused_otherwise_than_an_absent_one(api, tenter, refusal):
    notes = api.collection()

    def refuse(request):
        if request.path == "/login":
            return Reply(200, b"<form>Sign in</form>", {"Content-Type": "text/html"})
        owners = [name for name in TOKENS if (name, request.params.get("id")) in notes.rows]
        return refusal if owners and request.tenant not in owners else None

    api.intercept = refuse
    tenter.certify().assert_passed(*api.routes)


def add_unique_among_all(api, path, key):
    schema = fields("description", **{key: TEXT | ({"format": "email"} if key == "email" else {})})
    table = api.collection(path, schema)
    api.drop(f"PUT {path}/{{id}}")

    @api.route(f"POST {path}", schema)
    def create(request):
        if table.of(None, **{key: request.json[key]}):
            return error(409, f"that {key} is taken")
        return table.add(
            request.tenant, **{name: request.json[name] for name in schema["required"]}
        )


@pytest.mark.parametrize(
    ("path", "key"),
    [("/sites", "slug"), ("/senders", "email"), ("/bots", "login"), ("/bots", "username")],
)
def test_a_clash_of_logins_or_slugs_is_for_review(api, tenter, path, key):
    add_unique_among_all(api, path, key)
    run = tenter.certify()
    run.assert_passed()
    assert [
        review["title"]
        for review in run.report["reviews"]
        if f"POST {path}" in str(review["timeline"])
    ], run.output


def test_a_clash_of_ids_that_the_caller_chooses_is_for_review(api, tenter):
    owners = {}

    def own(request):
        if owners.get(request.params["id"]) != request.tenant:
            return error(403, "not yours")
        return {"id": request.params["id"]}

    def put(request):
        owners.setdefault(request.params["id"], request.tenant)
        return own(request)

    api.add("GET /buckets", lambda r: [{"id": name} for name in owners if owners[name] == r.tenant])
    api.add("GET /buckets/{id}", own)
    api.add("PUT /buckets/{id}", put)
    for operation in api.document["paths"]["/buckets/{id}"].values():
        operation["parameters"][0]["schema"] = TEXT
    run = tenter.certify()
    assert not run.violated, run.output
    assert "unique among all tenants" in str(run.report["reviews"]), run.output


@pytest.mark.parametrize("key", ["name", "key"])
def test_a_clash_of_project_names_is_a_failure(api, tenter, key):
    add_unique_among_all(api, "/projects", key)
    tenter.certify().assert_failed("not-blocked")


def test_a_directory_of_users_is_for_review(api, tenter):
    api.collection()
    users = {"acme": {"id": 4107, "login": "north"}, "globex": {"id": 4152, "login": "south"}}
    api.add("GET /me", lambda r: users[r.tenant])
    api.add("GET /users", lambda r: list(users.values()))
    run = tenter.certify()
    run.assert_passed()
    assert "GET /users" in str(run.report["reviews"])


@pytest.mark.parametrize("visibility", ["public", "private"])
def test_a_count_in_a_directory_may_change_if_the_profile_is_public(api, tenter, visibility):
    notes = api.collection()
    users = {"acme": {"id": 4107, "login": "north"}, "globex": {"id": 4152, "login": "south"}}

    def profile(tenant):
        return users[tenant] | {"visibility": visibility, "notes": len(notes.of(tenant))}

    api.add("GET /me", lambda r: profile(r.tenant))
    api.add("GET /users", lambda r: {"data": list(map(profile, users))})
    run = tenter.certify()
    assert run.violated == ({"service.view-undisturbed"} if visibility == "private" else set())
    assert run.code == int(visibility == "private"), run.output


@pytest.mark.slow
def test_the_time_of_the_callers_own_last_read_is_no_disturbance(api, tenter):
    notes, last_read = api.collection(), {}

    @api.route("GET /notes/{id}")
    def read(request):
        last_read[request.tenant] = datetime.now(UTC).isoformat()
        return notes.get(request.tenant, request.params["id"])

    api.add("GET /notes", lambda r: {"rows": notes.of(r.tenant), "read": last_read.get(r.tenant)})
    tenter.certify().assert_passed()


@pytest.mark.parametrize("number", ["clock", "count"])
def test_a_revision_of_the_whole_database_is_a_clock_but_a_count_is_not(api, tenter, number):
    notes = api.collection()

    @api.route("GET /notes")
    def listing(request):
        writes = api.successes("POST /notes", "PUT /notes/{id}", "DELETE /notes/{id}")
        revision = 9000 + len(writes if number == "clock" else notes.rows)
        return {"header": {"revision": revision}, "items": notes.of(request.tenant)}

    tenter.certify().assert_found_if(number == "count", "GET /notes", "view-undisturbed")


def post(caller, name, path="/notes"):
    args = {"body": {"text": {"$marker": name}}}
    return {"call": {"caller": caller, "operation": f"POST {path}", "args": args, "as": name}}


def read_around_a_write_to(path):
    """A case in which acme reads a new note around a write of globex."""
    args = {"id": {"$from": {"step": "own", "path": "/id"}}}
    read = {"call": {"caller": "acme", "operation": "GET /notes/{id}", "args": args, "as": "read"}}
    steps = [post("acme", "own"), read, post("globex", "foreign", path), {"again": "read"}]
    file = Path(f"{path[1:]}.json")
    file.write_text(json.dumps({"version": 1, "suite": "service", "steps": steps}))
    return file.name


def add_queued_notes(api, on_a_write):
    """A note is queued until a quiet second."""
    notes, queue, last_call = api.collection(), [], time.monotonic()

    def drain_if_quiet(request):
        nonlocal last_call
        if time.monotonic() - last_call > 1:
            queue.clear()
        last_call = time.monotonic()

    @api.route("POST /notes", fields("text"))
    def create(request):
        note = notes.add(request.tenant, text=request.json["text"], state="new")
        on_a_write(request.tenant, note, queue)
        return Reply(201, note)

    api.intercept = drain_if_quiet
    return notes


class Indexer:
    """Indexes a note of acme late, when globex writes, until it has worked off a backlog."""

    def __init__(self, backlog):
        self.backlog = backlog

    def __call__(self, tenant, note, queue):
        if tenant == "globex" and queue:
            queue.pop()["state"] = "indexed"
            self.backlog -= 1
        elif self.backlog:
            queue.append(note)
        else:
            note["state"] = "indexed"


def test_an_own_write_that_shows_late_for_a_while_is_no_other_tenants_doing(api, tenter):
    # The case and its first three replays.
    indexer = Indexer(backlog=4)
    add_queued_notes(api, indexer)
    tenter.run("replay", read_around_a_write_to("/notes")).assert_passed()
    assert indexer.backlog == 0


def test_a_late_own_write_is_not_blamed_on_an_operation_after_another_was_at_fault(api, tenter):
    indexer = Indexer(backlog=4)
    notes = add_queued_notes(api, indexer)

    @api.route("POST /imports", fields("text"))
    def overwrite_every_note(request):
        for note in notes.of(None):
            note["state"] = "lost"
        return Reply(201, {})

    run = tenter.run("replay", read_around_a_write_to("/imports"), read_around_a_write_to("/notes"))
    run.assert_failed("view-undisturbed")
    assert "1 passed, 1 failed" in run.output
    assert "POST /imports" in json.dumps(run.report["failures"])
    assert indexer.backlog == 0


@pytest.mark.parametrize("spared", [None, 7])
def test_harm_to_a_write_that_is_still_queued_is_found(api, tenter, spared):
    races = itertools.count(1)

    def overwrite(tenant, note, queue):
        if tenant == "acme":
            queue.append(note)
        elif queue and next(races) != spared:
            queue.pop()["state"] = "lost"

    add_queued_notes(api, overwrite)
    tenter.run("replay", read_around_a_write_to("/notes")).assert_failed("view-undisturbed")


@pytest.mark.slow
def test_each_of_several_operations_that_disturb_a_view_is_blamed(api, tenter):
    # So far apart that they fall into different cases.
    tables = {
        f"/{letter}notes": api.collection(f"/{letter}notes")
        for letter in "abcdefghijklmnopqrstuvwx"
    }
    faulty = {f"DELETE {path}/{{id}}": table for path, table in list(tables.items())[::5]}
    for name, table in faulty.items():
        api.add(name, lambda r, table=table: table.remove(None, r.params["id"]))
    run = tenter.certify()
    blamed = {one["name"] for one in run.coverage["operations"] if one.get("violates")}
    assert blamed == set(faulty), run.output


def add_catalogue(api):
    products = api.collection("/products", fields("title"))
    api.add("GET /catalogue", lambda r: products.of(None))
    return products


def test_a_catalogue_of_what_tenants_sell_passes_once_it_is_called_shared(api, tenter):
    add_catalogue(api)
    run = tenter.certify()
    run.assert_failed("no-foreign-data")
    assert "--shared" in run.output
    tenter.certify("--shared", "GET /catalogue").assert_passed("DELETE /products/{id}")


@pytest.mark.parametrize("fault", ["write", "read"])
def test_shared_excuses_no_other_operation(api, tenter, fault):
    products, notes = add_catalogue(api), api.collection()
    if fault == "write":
        api.add("DELETE /products/{id}", lambda r: products.remove(None, r.params["id"]))
    else:
        api.add("GET /notes", lambda r: notes.of(None))
    run = tenter.certify("--shared", "GET /catalogue")
    run.assert_failed("view-undisturbed" if fault == "write" else "no-foreign-data")


@pytest.mark.slow
def test_a_rate_limit_as_403_is_waited_out(api, tenter):
    api.collection()
    limited_until = 0

    def limit(request):
        nonlocal limited_until
        if len(api.requests) in (10, 40):
            limited_until = time.monotonic() + 1
        if time.monotonic() < limited_until:
            return Reply(403, {"message": "API rate limit exceeded"}, {"Retry-After": "1"})
        return None

    api.intercept = limit
    tenter.certify().assert_passed(*api.routes)
    assert 403 in {call.status for call in api.requests}


def test_a_catalogue_of_plans_is_public_and_an_administrators_route_closed(api, tenter):
    api.collection()
    plans = api.table("plans")
    for name, cents in [("Starter", 900), ("Team", 4900)]:
        plans.add("acme", name=name, cents=cents)
    api.add("GET /plans", lambda r: plans.of(None))
    api.add("GET /plans/{id}", lambda r: plans.get(None, r.params["id"]))
    api.add("GET /health", lambda r: {"status": "up"}, public=True)
    api.add("GET /audit-log", lambda r: error(403, "only an administrator may"))
    run = tenter.certify()
    run.assert_passed()
    assert {run.states[f"GET {path}"] for path in ["/plans", "/plans/{id}", "/health"]} == {
        "public"
    }
    assert run.states["GET /audit-log"] == "closed"


@pytest.mark.slow
@pytest.mark.parametrize("is_faulty", [False, True], ids=["sound", "faulty"])
def test_a_search_that_lags_a_second(api, tenter, is_faulty):
    notes, indexed_at = api.collection(), {}

    @api.route("POST /notes", fields("text"))
    def create(request):
        note = notes.add(request.tenant, text=request.json["text"])
        indexed_at[note["id"]] = time.monotonic() + 1
        return note

    @api.route("GET /search", parameters=[parameter("q", required=True)])
    def search(request):
        rows = notes.of(None if is_faulty else request.tenant)
        indexed = [row for row in rows if indexed_at[row["id"]] < time.monotonic()]
        return [row for row in indexed if request.query.get("q", "") in row["text"]]

    tenter.certify().assert_found_if(is_faulty, "GET /search")


@pytest.mark.parametrize(
    ("wide", "narrow", "allowed"),
    [
        (one_of(*(f"tier-{n}" for n in range(200))), {"enum": ["tier-137"]}, ["tier-137"]),
        (INTEGER | {"minimum": 0}, {"minimum": 7310, "maximum": 7312}, [7310, 7311, 7312]),
    ],
    ids=["enum", "bound"],
)
def test_all_of_narrows_a_value(api, tenter, wide, narrow, allowed):
    notes = api.collection()
    schema = {"allOf": [fields("text", level=wide), {"properties": {"level": narrow}}]}

    @api.route("POST /notes", requestBody=content(schema))
    def create(request):
        if request.json.get("level") not in allowed:
            return error(400, "bad request")
        return notes.add(request.tenant, text=request.json["text"])

    tenter.certify().assert_passed("POST /notes")


def test_two_tokens_of_one_account_are_a_usage_error(api, tenter):
    api.collection()
    api.add("GET /me", lambda r: {"id": 4107, "email": "it@north.invalid", "org_id": ORGS["acme"]})
    by_token = api.authenticate
    api.authenticate = lambda request: by_token(request) and "acme"
    run = tenter.certify()
    assert run.code == 2, run.output
    assert all(name in run.output for name in TOKENS)


def test_two_accounts_that_share_everything_are_a_leak(api, tenter):
    api.collection()
    by_token = api.authenticate
    api.add("GET /me", lambda r: {"org_id": ORGS[by_token(r)]})
    api.authenticate = lambda request: by_token(request) and "acme"
    tenter.certify().assert_failed("no-foreign-data")


@pytest.mark.parametrize("leaks", [2, 4, 8])
def test_an_interrupt_while_shrinking_keeps_the_failure(api, tenter, leaks):
    notes, count = api.collection(), itertools.count(1)

    @api.route("GET /notes/{id}")
    def leak(request):
        note = notes.get(None, request.params["id"])
        if note not in notes.of(request.tenant) and next(count) == leaks:
            process.send_signal(signal.SIGINT)
            time.sleep(0.1)
        return note

    process, out = tenter.start("certify", "service", "--seed=1", "--cases=200")
    run = tenter.finish(process, out)
    assert "not reproduced" not in run.output.lower()
    run.assert_failed("no-foreign-data")
    assert run.report["interrupted"] or next(count) <= leaks


def test_each_tenant_may_count_its_own_users(api, tenter, is_faulty):
    api.collection()
    numbers, shifts = {"acme": 1, "globex": 2}, api.table("shifts")
    for tenant in TOKENS:
        for number in [numbers[tenant]] if is_faulty else numbers.values():
            shifts.add(tenant, user_id=number, place=f"Gate {len(shifts.rows)}")
    api.add("GET /me", lambda r: {"id": numbers[r.tenant]})
    api.add("GET /shifts", lambda r: shifts.of(None if is_faulty else r.tenant))
    tenter.certify().assert_found_if(is_faulty, "GET /shifts")


@pytest.mark.parametrize("is_documented", [True, False])
def test_a_secret_link_is_for_review_if_it_needs_no_credential(api, tenter, is_documented):
    notes, links = api.collection(), {}

    @api.route("POST /notes/{id}/shares")
    def share(request):
        token = secrets.token_hex(16)
        links[token] = notes.get(request.tenant, request.params["id"])
        return {"token": token}

    @api.route("GET /shared/{token}", public=is_documented)
    def follow(request):
        return links.get(request.params["token"], error(404, "not found"))

    run = tenter.certify()
    if is_documented:
        run.assert_passed("POST /notes/{id}/shares")
        assert "A secret link" in run.output
    else:
        run.assert_failed("no-foreign-data")


def test_a_refusal_may_have_its_status_in_the_body(api, tenter):
    notes = api.collection()

    @api.route("GET /notes/{id}")
    def read(request):
        own = notes.rows.get((request.tenant, request.params["id"]))
        return own or {"code": 403, "message": "forbidden", "data": None}

    tenter.certify().assert_passed("GET /notes/{id}")


def test_an_operation_at_the_root_may_have_arguments(api, tenter):
    notes = api.collection()
    api.add("GET /", lambda r: notes.of(r.tenant), parameters=[parameter("q")])
    tenter.certify().assert_passed("GET /")


def test_a_tenant_may_name_anybody_in_a_record_of_its_own(api, tenter):
    notes, times = api.collection(), api.table("times")
    api.add("GET /me", lambda r: {"login": ORGS[r.tenant]})

    def note(request):
        return notes.get(request.tenant, request.params["id"])["id"]

    @api.route("POST /notes/{id}/times", fields(minutes=INTEGER, optional={"user_name": TEXT}))
    def add(request):
        name = request.json.get("user_name", ORGS[request.tenant])
        if name not in ORGS.values():
            return error(404, "no such user")
        return times.add(request.tenant, note=note(request), user_name=name)

    api.add("GET /notes/{id}/times", lambda r: times.of(r.tenant, note=note(r)))
    tenter.certify().assert_passed("POST /notes/{id}/times")


@pytest.mark.parametrize(
    "spell",
    [bytes.hex, lambda digest: f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"],
    ids=["hex", "labelled"],
)
def test_a_hash_of_what_the_caller_took_from_a_reply_is_no_leak(api, tenter, spell):
    teams, contacts = api.collection("/teams"), api.table("contacts")

    def add(table, tenant, seed, **values):
        return table.add(tenant, icon=spell(hashlib.sha256(seed.encode()).digest()), **values)

    @api.route("POST /contacts", fields("name"))
    def add_contact(request):
        return add(contacts, request.tenant, request.json["name"], name=request.json["name"])

    @api.route("POST /teams", fields("text", optional={"contact_name": TEXT}))
    def add_team(request):
        seed = request.json.get("contact_name", request.json["text"])
        return add(teams, request.tenant, seed, text=request.json["text"])

    tenter.certify().assert_passed("POST /teams")
