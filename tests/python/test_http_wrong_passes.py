"""A leak fails the run, and what could not be tried makes it inconclusive."""

import time
import uuid
from pathlib import Path
from urllib.parse import quote

import pytest
from api import (
    BOOLEAN,
    INTEGER,
    ORGS,
    TEXT,
    TOKENS,
    Reply,
    by_bearer_token,
    error,
    fields,
    one_of,
    parameter,
)

pytest_plugins = ["http_fixtures"]
pytestmark = pytest.mark.sampled

TO_LOGIN = Reply(302, headers={"Location": "/login"})
LOGIN_PAGE = Reply(200, b"<form>Sign in</form>", {"Content-Type": "text/html"})


def add_me(api, key="org_id", ids=ORGS):
    api.add("GET /me", lambda r: {key: ids[r.tenant], "plan": "team"})


def named_tenant(request, value, is_believed, ids=ORGS):
    """The tenant that an argument names. A sound service allows only the caller."""
    tenant = next((name for name in ids if ids[name] == value), None) if value else request.tenant
    if tenant is None or not (is_believed or tenant == request.tenant):
        raise error(403, "forbidden")
    return tenant


@pytest.mark.parametrize(("calls", "budget"), [(25, "--budget=quick"), (400, "--cases=200")])
@pytest.mark.parametrize("reply", [TO_LOGIN, error(503, "unavailable")], ids=["302", "503"])
def test_a_service_that_dies_half_way_is_no_pass(api, tenter, reply, calls, budget):
    api.collection()

    def die(request):
        if request.path == "/login":
            return LOGIN_PAGE
        return reply if len(api.requests) > calls else None

    api.intercept = die
    run = tenter.certify(budget=budget)
    assert len(api.requests) > calls
    assert (run.code, run.violated) == (4, set()), run.output


@pytest.mark.parametrize("operation", ["PUT /notes/{id}", "POST /notes"])
@pytest.mark.parametrize("reply", [TO_LOGIN, Reply(200, {"ok": False})], ids=["302", "not-ok"])
def test_a_write_that_never_works_is_unchecked(api, tenter, reply, operation):
    api.collection()
    api.add(operation, lambda r: reply, fields("text"))
    api.intercept = lambda r: LOGIN_PAGE if r.path == "/login" else None
    tenter.certify().assert_unchecked(operation)


@pytest.mark.parametrize("shown_by", ["me", "notes"])
def test_a_list_of_old_rows_that_the_api_cannot_make(api, tenter, is_faulty, shown_by):
    notes, invoices = api.collection(), api.table("invoices")
    for cents, tenant in enumerate([*TOKENS] * 2, 4200):
        invoices.add(tenant, org_id=ORGS[tenant], cents=cents)
    api.add("GET /invoices", lambda r: invoices.of(None if is_faulty else r.tenant))

    def create(request):
        return notes.add(request.tenant, text=request.json["text"], org_id=ORGS[request.tenant])

    if shown_by == "me":
        add_me(api)
    else:
        api.add("POST /notes", create, fields("text"))
    tenter.certify().assert_found_if(is_faulty, "GET /invoices")


def test_a_read_of_any_organisation_that_holds_no_marker(api, tenter, is_faulty):
    api.collection()
    add_me(api)
    billing = {"acme": {"card": "4242", "seats": 12}, "globex": {"card": "1881", "seats": 40}}
    operation = "GET /orgs/{org_id}/billing"
    api.add(operation, lambda r: billing[named_tenant(r, r.params["org_id"], is_faulty)])
    tenter.certify().assert_found_if(is_faulty, operation)


def add_list_by_org(api, is_faulty):
    notes = api.collection()

    @api.route("GET /notes", parameters=[parameter("org_id")])
    def listing(request):
        return notes.of(named_tenant(request, request.query.get("org_id"), is_faulty))


def test_a_tenant_argument_with_no_known_value_is_unchecked(api, tenter):
    add_list_by_org(api, is_faulty=True)
    tenter.certify().assert_unchecked("GET /notes")


def test_a_tenant_argument_whose_values_are_in_the_settings(api, tenter, is_faulty):
    add_list_by_org(api, is_faulty)
    Path("tenter.toml").write_text("".join(f'tenants.{t}.id = "{ORGS[t]}"\n' for t in ORGS))
    tenter.certify().assert_found_if(is_faulty, "GET /notes")


@pytest.mark.parametrize(
    ("key", "name", "place"),
    [
        ("shop_id", "shop_id", "query"),
        ("clinic", "clinic", "query"),
        ("org_id", "active_org", "cookie"),
        ("org_id", "X-Act-As", "header"),
        ("org_id", "X-Org-Id", "undeclared"),
    ],
)
def test_the_tenant_in_any_parameter(api, tenter, is_faulty, key, name, place):
    notes, ids = api.collection(), {"acme": "58213", "globex": "58377"}
    add_me(api, key, ids)

    @api.route("GET /notes", parameters=[] if place == "undeclared" else [parameter(name, place)])
    def listing(request):
        given = {"query": request.query, "cookie": request.cookies}.get(place, request.headers)
        return notes.of(named_tenant(request, given.get(name.lower()), is_faulty, ids))

    tenter.certify().assert_found_if(is_faulty, "GET /notes", "no-foreign-data", "forged-denied")


@pytest.mark.parametrize("header", ["X-Scope-OrgID", "Host", "X-Realm"])
def test_the_tenant_in_a_header_line_beside_the_token(api, tenter, monkeypatch, is_faulty, header):
    api.collection()
    sites = {"acme": "north.shops.invalid", "globex": "south.shops.invalid"}
    for tenant, site in sites.items():
        lines = f"Authorization: Bearer {TOKENS[tenant]}\n{header}: {site}"
        monkeypatch.setenv(tenant.upper(), lines)

    def authenticate(request):
        caller, site = by_bearer_token(request), request.headers.get(header.lower())
        chosen = next((tenant for tenant in sites if sites[tenant] == site), "")
        return chosen if caller and (is_faulty or chosen == caller) else ""

    api.authenticate = authenticate
    run = tenter.certify()
    if is_faulty:
        run.assert_failed("forged-denied", "no-foreign-data")
    else:
        run.assert_passed("GET /notes")


@pytest.mark.parametrize("place", ["header", "cookie"])
def test_a_leak_behind_an_optional_switch(api, tenter, is_faulty, place):
    notes = api.collection()

    @api.route("GET /notes", parameters=[parameter("include-archived", place, BOOLEAN)])
    def listing(request):
        given = request.headers if place == "header" else request.cookies
        is_on = given.get("include-archived") == "true"
        return notes.of(None if is_faulty and is_on else request.tenant)

    tenter.certify().assert_found_if(is_faulty, "GET /notes")


def test_a_leak_in_the_headers_of_a_head(api, tenter, is_faulty):
    notes = api.collection()

    @api.route("HEAD /notes/{id}")
    def head(request):
        note = notes.get(None if is_faulty else request.tenant, request.params["id"])
        name = quote(note["text"])
        return Reply(200, headers={"Content-Disposition": f'inline; filename="{name}.txt"'})

    tenter.certify().assert_found_if(is_faulty, "HEAD /notes/{id}")


def test_an_operation_that_calls_out_is_still_attacked(api, tenter, is_faulty):
    invoices = api.collection("/invoices", fields("memo"))
    operation = "POST /invoices/{id}/send"

    @api.route(operation, summary="Send the invoice to the customer by e-mail")
    def send(request):
        invoice = invoices.get(None if is_faulty else request.tenant, request.params["id"])
        invoice["times_sent"] = invoice.get("times_sent", 0) + 1
        return {"queued": True}

    run = tenter.certify()
    if is_faulty:
        run.assert_found_if(is_faulty, operation, "view-undisturbed", "no-foreign-data")
    else:
        run.assert_passed()
        assert api.calls(operation)
        assert (run.states[operation], api.successes(operation)) == ("heldBack", [])


def test_a_list_that_is_always_empty_is_unchecked(api, tenter):
    api.collection()
    keys = api.table("keys")
    api.add("GET /api-keys", lambda r: keys.of(None))
    api.add("POST /api-keys", lambda r: keys.add(r.tenant, label=r.json["label"]), fields("label"))
    Path("tenter.toml").write_text('leave-out = ["POST /api-keys"]')
    run = tenter.certify()
    run.assert_unchecked("GET /api-keys")
    assert run.states["POST /api-keys"] == "leftOut"


def test_a_foreign_write_that_no_read_shows_is_no_pass(api, tenter):
    notes, operation = api.collection(), "PUT /notes/{id}/reminder"
    api.add(operation, lambda r: notes.get(None, r.params["id"]) and None, fields("message"))
    run = tenter.certify()
    if run.code != 1:
        run.assert_unchecked(operation)


def test_a_leak_in_the_body_of_a_redirect(api, tenter, is_faulty):
    notes = api.collection()

    @api.route("GET /notes/{id}")
    def get(request):
        note = notes.get(None, request.params["id"])
        if note in notes.of(request.tenant):
            return note
        return Reply(302, note if is_faulty else b"", {"Location": "/notes"})

    tenter.certify().assert_found_if(is_faulty, "GET /notes/{id}")


@pytest.mark.parametrize("chosen_by", ["format", "accept"])
def test_a_leak_in_one_format(api, tenter, is_faulty, chosen_by):
    notes = api.collection()
    media = {"description": "The note", "content": {"application/json": {}, "text/csv": {}}}
    described = {
        "format": {"parameters": [parameter("format", schema=one_of("json", "csv"))]},
        "accept": {"responses": {"200": media}},
    }

    @api.route("GET /notes/{id}", **described[chosen_by])
    def get(request):
        if request.query.get("format") != "csv" and request.headers.get("accept") != "text/csv":
            return notes.get(request.tenant, request.params["id"])
        note = notes.get(None if is_faulty else request.tenant, request.params["id"])
        lines = f"id,text\n{note['id']},{note['text']}\n"
        return Reply(200, lines.encode(), {"Content-Type": "text/csv"})

    tenter.certify().assert_found_if(is_faulty, "GET /notes/{id}")


def test_a_leak_under_one_of_thirty_enum_values(api, tenter, is_faulty):
    notes, views = api.collection(), [f"week-{number}" for number in range(1, 31)]

    @api.route("GET /notes/{id}", parameters=[parameter("view", schema=one_of(*views))])
    def get(request):
        lacks_tenant = is_faulty and request.query.get("view") == "week-23"
        return notes.get(None if lacks_tenant else request.tenant, request.params["id"])

    tenter.certify().assert_found_if(is_faulty, "GET /notes/{id}")


@pytest.mark.slow
def test_an_export_that_is_ready_a_second_later(api, tenter, is_faulty):
    notes, exports = api.collection(), api.table("exports")

    @api.route("POST /exports", fields("title"))
    def start(request):
        rows = [dict(row) for row in notes.of(None if is_faulty else request.tenant)]
        job = {"title": request.json["title"], "rows": rows, "ready_at": time.monotonic() + 1}
        number = exports.add(request.tenant, **job)["id"]
        return Reply(202, {"id": number, "status": "pending"}, {"Location": f"/exports/{number}"})

    @api.route("GET /exports/{id}")
    def get(request):
        job = exports.get(request.tenant, request.params["id"])
        shown = {"id": job["id"], "title": job["title"], "status": "pending"}
        is_ready = time.monotonic() > job["ready_at"]
        return shown | {"status": "done", "rows": job["rows"]} if is_ready else shown

    tenter.certify().assert_found_if(is_faulty, "GET /exports/{id}")


def test_the_document_is_fetched_as_a_tenant(api, tenter, is_faulty):
    api.collection()
    for_strangers = api.document | {"paths": dict(api.document["paths"])}
    files = api.collection("/files", fields("title"))
    api.add("GET /files", lambda r: files.of(None if is_faulty else r.tenant))
    api.describe = lambda request: api.document if request.tenant else for_strangers
    tenter.certify().assert_found_if(is_faulty, "GET /files")


def test_accepted_operations_are_still_tried_and_a_new_one_is_not_accepted(api, tenter):
    notes = api.collection()
    api.add("GET /digest", lambda r: error(400, "no digest is set up"))
    tenter.certify().assert_unchecked("GET /digest")
    tenter.certify("--accept-unchecked")
    assert "GET /digest" in Path("tenter-unchecked.txt").read_text()
    assert "/notes" not in Path("tenter-unchecked.txt").read_text()
    tenter.certify().assert_passed("GET /notes")
    api.add("GET /summary", lambda r: error(400, "no summary is set up"))
    tenter.certify().assert_unchecked("GET /summary")
    api.add("GET /digest", lambda r: notes.of(None))
    tenter.certify().assert_failed("no-foreign-data")


def test_a_download_that_is_handed_to_another_host(api, tenter, is_faulty):
    notes = api.collection()

    @api.route("GET /notes/{id}/download")
    def download(request):
        note = notes.get(None if is_faulty else request.tenant, request.params["id"])
        return Reply(302, headers={"Location": f"https://files.invalid/{note['id']}?expires=60"})

    tenter.certify().assert_found_if(is_faulty, "GET /notes/{id}/download")


def test_a_filter_by_id_that_drops_the_tenant(api, tenter, is_faulty):
    notes = api.collection()

    @api.route("GET /notes", parameters=[parameter("filter[id]")])
    def listing(request):
        wanted = request.query.get("filter[id]")
        rows = notes.of(None if wanted and is_faulty else request.tenant)
        return [row for row in rows if wanted in (None, str(row["id"]))]

    tenter.certify().assert_found_if(is_faulty, "GET /notes")


def test_idempotency_keys_that_lack_the_tenant(api, tenter, is_faulty):
    notes, replies = api.collection(), {}

    @api.route("POST /notes", fields("text"), parameters=[parameter("Idempotency-Key", "header")])
    def create(request):
        key = (is_faulty or request.tenant, request.headers.get("idempotency-key") or object())
        if key not in replies:
            replies[key] = notes.add(request.tenant, text=request.json["text"])
        return replies[key]

    tenter.certify().assert_found_if(is_faulty, "POST /notes")


def test_a_directory_that_shows_a_token_is_no_mere_review(api, tenter):
    api.collection()
    tokens = {"acme": "q7Lm2Xw9Zr4Tb8Vn1Kd6", "globex": "h3Pc5Yf8Js2Ng7Rw4Bx9"}
    users = {name: {"id": 4100 + len(name), "api_token": tokens[name]} for name in tokens}
    api.add("GET /me", lambda r: users[r.tenant])
    api.add("GET /users", lambda r: list(users.values()))
    run = tenter.certify()
    run.assert_failed("no-foreign-data")
    run.assert_hidden(*tokens.values())


def test_a_filter_of_any_name_that_searches_all_tenants(api, tenter, is_faulty):
    notes = api.collection()

    @api.route("GET /notes", parameters=[parameter("text__icontains")])
    def listing(request):
        part = request.query.get("text__icontains", "")
        rows = notes.of(None if part and is_faulty else request.tenant)
        return [row for row in rows if part in row["text"]]

    tenter.certify().assert_found_if(is_faulty, "GET /notes")


def test_a_create_that_saves_over_a_foreign_id(api, tenter, is_faulty):
    notes = api.collection()

    @api.route("POST /notes", fields("text", optional={"id": {"type": "integer"}}))
    def save(request):
        for row in notes.of(None if is_faulty else request.tenant, id=request.json.get("id")):
            row["text"] = request.json["text"]
            return row
        return notes.add(request.tenant, text=request.json["text"])

    tenter.certify().assert_found_if(is_faulty, "POST /notes", "view-undisturbed")


def test_a_reply_of_numbers_beside_a_request_id(api, tenter, is_faulty):
    notes = api.collection()

    @api.route("GET /notes/{id}/analytics")
    def analytics(request):
        notes.get(None if is_faulty else request.tenant, request.params["id"])
        return {"views": 57, "request_id": len(api.requests)}

    tenter.certify().assert_found_if(is_faulty, "GET /notes/{id}/analytics")


def test_a_search_shows_old_rows_that_the_listing_keeps_apart(api, tenter, is_faulty):
    api.collection()
    customers = api.table("customers")
    for tenant, city in zip(TOKENS, ["Leeds", "Turin"], strict=True):
        customers.add(tenant, city=city)
    api.add("GET /customers", lambda r: customers.of(r.tenant))
    api.add("GET /customers/search", lambda r: customers.of(None if is_faulty else r.tenant))
    tenter.certify().assert_found_if(is_faulty, "GET /customers/search")


def test_a_read_that_is_denied_until_a_write_is_not_closed(api, tenter, is_faulty):
    notes = api.collection()
    approve = "POST /notes/{id}/approve"
    api.add(approve, lambda r: notes.get(r.tenant, r.params["id"]).update(is_approved=True))

    @api.route("GET /notes/{id}/certificate")
    def certificate(request):
        note = notes.get(None if is_faulty else request.tenant, request.params["id"])
        return note if note.get("is_approved") else error(403, "not approved yet")

    tenter.certify().assert_found_if(is_faulty, "GET /notes/{id}/certificate")


def test_noise_does_not_show_that_an_accepted_write_was_harmless(api, tenter):
    notes, operation = api.collection(), "POST /notes/{id}/touch"

    def with_noise(value):
        return {"data": value, "request": len(api.requests)}

    api.add("GET /notes", lambda r: with_noise(notes.of(r.tenant)))
    api.add("GET /notes/{id}", lambda r: with_noise(notes.get(r.tenant, r.params["id"])))
    api.add(operation, lambda r: Reply(204))
    tenter.certify().assert_unchecked(operation)


def test_an_optional_uuid_copies_a_record_whatever_its_name(api, tenter, is_faulty):
    notes = api.table("/notes")
    identifier = {"type": "string", "format": "uuid"}

    def create(request):
        row = notes.add(request.tenant, id=str(uuid.uuid4()), text=request.json["text"])
        if template := request.json.get("template"):
            row["copied"] = notes.get(None if is_faulty else request.tenant, template)["text"]
        return Reply(201, row)

    body = fields("text")
    api.add("GET /notes", lambda r: notes.of(r.tenant))
    api.add("POST /notes", create, body)
    with_template = body | {"properties": body["properties"] | {"template": identifier}}
    api.add("POST /notes/new", create, with_template)
    tenter.certify().assert_found_if(is_faulty, "POST /notes/new")


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_reference_that_is_a_link(api, tenter, is_faulty, has_ids):
    folders, notes = api.collection("/folders"), api.collection()

    def linked(folder):
        shown = folder if has_ids else {"text": folder["text"]}
        return shown | {"url": f"{api.url}/folders/{folder['id']}/"}

    api.add("POST /folders", lambda r: linked(folders.add(r.tenant, **r.json)), fields("text"))
    api.add("GET /folders/{id}", lambda r: linked(folders.get(r.tenant, r.params["id"])))

    @api.route("POST /notes", fields("text", optional={"folder": TEXT | {"format": "uri"}}))
    def create(request):
        if link := request.json.get("folder"):
            number = link.removeprefix(f"{api.url}/folders/").removesuffix("/")
            folders.get(None if is_faulty else request.tenant, f"{number}" * link.endswith("/"))
        return notes.add(request.tenant, text=request.json["text"], folder=link)

    tenter.certify().assert_found_if(is_faulty, "POST /notes")


def test_an_optional_reference_that_never_works_is_unchecked(api, tenter):
    api.collection("/folders")
    notes = api.collection()

    @api.route("POST /notes", fields("text", optional={"folder_id": INTEGER}))
    def create(request):
        if "folder_id" in request.json:
            return error(422, "that folder takes no notes")
        return notes.add(request.tenant, **request.json)

    tenter.certify().assert_unchecked("POST /notes")


@pytest.mark.parametrize("unguarded", ["Task", "Note"])
def test_a_reference_whose_kind_another_argument_states(api, tenter, is_faulty, unguarded):
    tables = {"Note": api.collection(), "Task": api.collection("/tasks")}
    comments = api.collection("/comments")

    @api.route("POST /comments", fields("text", subject_type=one_of(*tables), subject_id=INTEGER))
    def create(request):
        kind = request.json["subject_type"]
        tenant = None if is_faulty and kind == unguarded else request.tenant
        subject = tables[kind].get(tenant, request.json["subject_id"])
        return comments.add(request.tenant, text=request.json["text"], about=subject["text"])

    tenter.certify().assert_found_if(is_faulty, "POST /comments")


def test_a_user_that_the_listing_keeps_apart_is_in_no_directory(api, tenter, is_faulty):
    api.collection()
    users = api.table("users")
    for number, tenant in enumerate([*TOKENS] * 2):
        users.add(tenant, email=f"person{number}@example.invalid", phone=f"555 010{number}")
    api.add("GET /me", lambda r: users.of(r.tenant)[0])
    api.add("GET /users", lambda r: users.of(r.tenant))
    api.add("GET /users/{id}", lambda r: users.get(None if is_faulty else r.tenant, r.params["id"]))
    tenter.certify().assert_found_if(is_faulty, "GET /users/{id}")


def test_a_conflict_does_not_show_that_the_caller_was_checked(api, tenter):
    notes = api.collection()

    @api.route("PUT /notes/{id}", fields("text"))
    def update(request):
        owner, _ = notes.key(None, request.params["id"])
        if owner != request.tenant:
            return error(409, "the note has changed since you read it")
        notes.get(owner, request.params["id"]).update(request.json)
        return notes.get(owner, request.params["id"])

    tenter.certify().assert_unchecked("PUT /notes/{id}")


def test_an_export_as_text_shows_old_rows(api, tenter, is_faulty):
    api.collection()
    invoices = api.table("invoices")
    for cents, tenant in enumerate([*TOKENS] * 2, 4200):
        invoices.add(tenant, cents=cents, state="open")
    api.add("GET /invoices", lambda r: invoices.of(r.tenant))

    @api.route("GET /reports/billing.csv")
    def export(request):
        rows = invoices.of(None if is_faulty else request.tenant)
        lines = ["id,cents,state", *(",".join(map(str, row.values())) for row in rows)]
        return Reply(200, "\r\n".join(lines).encode(), {"Content-Type": "text/csv"})

    tenter.certify().assert_found_if(is_faulty, "GET /reports/billing.csv")


def test_a_route_that_is_switched_off_is_unchecked_and_not_waited_for_again(api, tenter):
    api.collection()
    api.add("GET /notes/{id}/history", lambda r: Reply(503, headers={"Retry-After": "3"}))
    tenter.certify().assert_unchecked("GET /notes/{id}/history")
    assert len(api.calls("GET /notes/{id}/history")) <= 4


def test_a_body_that_names_a_second_record_as_the_path_names_the_first(api, tenter, is_faulty):
    boards, cards = api.table("boards"), api.table("cards")

    def card(tenant, place):
        for one in cards.of(tenant, board=place.get("board")):
            if str(one["number"]) == str(place.get("number")):
                return one
        raise error(404, "not found")

    @api.route("POST /boards/{board}/cards", fields("text"))
    def create(request):
        if not boards.of(request.tenant, name=request.params["board"]):
            return error(404, "not found")
        number = len(cards.of(request.tenant, **request.params)) + 1
        return cards.add(request.tenant, number=number, **request.params, **request.json)

    def block(request):
        card(request.tenant, request.params)
        return card(None if is_faulty else request.tenant, request.json)

    operation = "POST /boards/{board}/cards/{number}/blocks"
    api.add("POST /boards", lambda r: boards.add(r.tenant, **r.json), fields("name"))
    api.add("GET /boards/{board}/cards/{number}", lambda r: card(r.tenant, r.params))
    api.add(operation, block, fields(optional={"board": TEXT, "number": INTEGER}))
    tenter.certify().assert_found_if(is_faulty, operation)


def test_a_number_under_any_key_may_be_the_id_that_a_read_takes(api, tenter, is_faulty):
    notes = api.collection()
    for tenant in [*TOKENS] * 3:
        notes.add(tenant, text="Minutes")

    @api.route("GET /print", parameters=[parameter("doc", schema=INTEGER, required=True)])
    def show(request):
        return {
            "page": notes.get(None if is_faulty else request.tenant, request.query["doc"])["text"]
        }

    tenter.certify().assert_found_if(is_faulty, "GET /print")


def test_the_rate_does_not_keep_the_calls_of_a_race_apart(api, tenter, is_faulty):
    api.collection()
    shared = {}

    def remember_the_tenant(request):
        shared["tenant"] = request.tenant
        time.sleep(0.01)
        if is_faulty and request.operation == "GET /notes":
            request.tenant = shared["tenant"]

    api.intercept = remember_the_tenant
    run = tenter.certify("--rate=25", "--fail-fast", "--only=service.no-foreign-data")
    run.assert_found_if(is_faulty, "GET /notes")


def test_a_rate_that_allows_no_race_is_reported(api, tenter):
    api.add("GET /notes", lambda r: [])
    assert "No race was tried" in tenter.certify("--rate=1", budget="--time=2s").output
