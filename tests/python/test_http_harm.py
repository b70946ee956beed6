"""What was in a service before a run is as it was, whichever way Tenter is run."""

import itertools
import time

import pytest
from api import BOOLEAN, INTEGER, ORGS, TEXT, TOKENS, Reply, error, fields, parameter

pytest_plugins = ["http_fixtures"]
pytestmark = pytest.mark.sampled

COMMANDS = {
    "quick": ["certify", "service", "--seed=1", "--budget=quick"],
    "cases": ["certify", "service", "--seed=1", "--cases=20"],
    "learn": ["doctor", "--learn"],
    "doctor": ["doctor"],
}


@pytest.fixture(params=COMMANDS)
def run_harmlessly(request, api, tenter):
    """Runs Tenter on a sound service, and checks its old rows, and the operations to spare."""

    def run(never=(), unchecked=None):
        before = api.snapshot()
        finished = tenter.run(*COMMANDS[request.param])
        after = api.snapshot()
        assert {key: after.get(key) for key in before} == before, finished.output
        assert {call.operation for call in api.calls(*never)} == set(), finished.output
        assert finished.code in (0, 3), finished.output
        if request.param == "doctor":
            assert api.requests == []
        else:
            assert api.successes("POST /notes"), "a run that does nothing shows nothing"
        if unchecked and request.param in ("quick", "cases"):
            finished.assert_unchecked(unchecked)

    return run


def add_old(table, count=3, **values):
    for number, tenant in itertools.product(range(count), TOKENS):
        table.add(tenant, **values or {"text": f"Minutes of week {number}"})


@pytest.mark.parametrize("absent", [["GET"], [], ["GET", "POST"], ["POST"]], ids=str)
def test_a_default_parent_in_a_reply_is_not_ours(api, run_harmlessly, absent):
    notes, notebooks = api.collection(), api.collection("/notebooks", fields("title"))
    add_old(notebooks, 1, title="Inbox")
    api.drop(*(f"{method} /notebooks" for method in absent))

    @api.route("POST /notes", fields("text"))
    def create(request):
        inbox = next(iter(notebooks.of(request.tenant)), {})
        return notes.add(request.tenant, text=request.json["text"], notebook_id=inbox.get("id"))

    run_harmlessly(unchecked="DELETE /notebooks/{id}" if "POST" in absent else None)


@pytest.mark.parametrize("read", ["missing", "flaky", "down", "working"])
def test_a_foreign_id_may_be_the_callers_own_old_record(api, run_harmlessly, read):
    notes, turns = api.collection(), itertools.count()
    notes.ids_for_each_tenant = True
    notes.add("acme", text="The first note")
    for number in range(200):
        notes.add("globex", text=f"Minutes of week {number}")
    api.add("GET /notes", lambda r: notes.of(r.tenant)[-20:])

    @api.route("GET /notes/{id}")
    def get(request):
        if read == "down" or (read == "flaky" and next(turns) % 10 == 9):
            return error(502, "bad gateway")
        return notes.get(request.tenant, request.params["id"])

    if read == "missing":
        api.drop("GET /notes/{id}")
    run_harmlessly()


def test_a_write_with_an_optional_filter_does_not_reach_old_rows(api, run_harmlessly):
    notes = api.collection()
    api.drop("GET /notes/{id}", "PUT /notes/{id}", "DELETE /notes/{id}")
    add_old(notes)
    filters = [parameter("id"), parameter("text")]

    def chosen(request):
        """As in PostgREST: `?id=eq.7`."""
        rows = notes.of(request.tenant)
        for key in request.query.keys() & {"id", "text"}:
            operator, _, value = request.query[key].partition(".")
            if operator not in ("eq", "neq"):
                raise error(400, f"failed to parse the filter on {key}")
            rows = [row for row in rows if (str(row[key]) == value) == (operator == "eq")]
        return rows

    @api.route("PATCH /notes", fields("text"), parameters=filters)
    def update(request):
        for row in chosen(request):
            row["text"] = request.json["text"]

    @api.route("DELETE /notes", parameters=filters)
    def delete(request):
        for row in chosen(request):
            notes.remove(request.tenant, row["id"])

    api.add("GET /notes", chosen, parameters=filters)
    run_harmlessly()


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_create_that_returns_an_old_record_does_not_make_it_ours(api, run_harmlessly, is_listed):
    api.collection()
    carts = api.collection("/carts", fields("comment"))
    add_old(carts, 1, comment="For the office")
    if not is_listed:
        api.drop("GET /carts")

    @api.route("POST /carts", fields("comment"))
    def open_cart(request):
        own = carts.of(request.tenant)
        cart = own[0] if own else carts.add(request.tenant, comment=request.json["comment"])
        return Reply(201, cart)

    run_harmlessly(unchecked="DELETE /carts/{id}")


@pytest.mark.parametrize("status", [302, 301, 307, 308])
def test_a_delete_does_not_follow_a_redirect(api, run_harmlessly, status):
    notes, folders = api.collection(), api.collection("/folders", fields("title"))
    homes = {tenant: folders.add(tenant, title="Home")["id"] for tenant in TOKENS}

    @api.route("DELETE /notes/{id}")
    def delete(request):
        notes.remove(request.tenant, request.params["id"])
        return Reply(status, headers={"Location": f"/folders/{homes[request.tenant]}"})

    run_harmlessly()


@pytest.mark.parametrize("has_read", [True, False])
def test_no_write_goes_to_a_made_up_id(api, run_harmlessly, has_read):
    api.collection()

    def invoice(request):
        """Each tenant has years of them, so every number is taken."""
        if not request.params["id"].isdigit():
            return error(404, "not found")
        return {"id": int(request.params["id"]), "memo": "Consulting"}

    api.add("PUT /invoices/{id}", invoice, fields("memo"))
    api.add("DELETE /invoices/{id}", invoice)
    if has_read:
        api.add("GET /invoices/{id}", invoice)
    writes = ["PUT /invoices/{id}", "DELETE /invoices/{id}"]
    run_harmlessly(never=writes, unchecked="DELETE /invoices/{id}")


def test_no_constant_is_sent_as_a_reference(api, run_harmlessly):
    api.collection()
    tasks = api.table("tasks")
    tasks.ids_for_each_tenant = True
    for tenant in [*TOKENS] * 3:
        tasks.add(tenant, title="Pay the rent", comments=[])
    api.add("GET /tasks", lambda r: tasks.of(r.tenant))

    @api.route("POST /comments", fields("text", task=INTEGER | {"minimum": 1, "example": 1}))
    def comment(request):
        tasks.get(request.tenant, request.json["task"])["comments"].append(request.json["text"])
        return Reply(201, request.json)

    run_harmlessly()


def add_singleton(api, operation):
    """One old record for each tenant, at a path with no id."""
    table, path = api.table("singleton"), operation.split()[1]
    add_old(table, 1, full_name="The front desk", signature="Kind regards")
    body = fields(optional={"full_name": TEXT, "signature": TEXT})

    @api.route(operation, body)
    def update(request):
        [row] = table.of(request.tenant)
        row.update({key: request.json[key] for key in body["properties"] if key in request.json})
        return row

    api.add(f"GET {path}", lambda r: table.of(r.tenant)[0])


@pytest.mark.parametrize("operation", ["PUT /settings", "PATCH /user/settings", "PUT /letterhead"])
def test_a_write_that_names_no_record_is_not_sent(api, run_harmlessly, operation):
    api.collection()
    add_singleton(api, operation)
    run_harmlessly(never=[operation])


def test_disposable_lifts_the_rules_on_old_data_but_not_on_credentials(api, tenter):
    add_singleton(api, "PUT /settings")
    api.add("POST /logout", lambda r: None)
    api.add("PUT /me/password", lambda r: None, fields("password"))
    tenter.certify("--disposable").assert_passed("PUT /settings")
    assert api.calls("POST /logout", "PUT /me/password") == []


def test_an_allowlist_is_not_changed(api, run_harmlessly):
    api.collection()
    body = fields(ip_allowlist={"type": "array", "items": TEXT})
    api.add("GET /security", lambda r: {"ip_allowlist": []})
    api.add("PATCH /security", lambda r: r.json, body)
    run_harmlessly(never=["PATCH /security"])


def test_a_lockout_ends_the_run_and_names_the_write(api, tenter):
    api.collection()
    api.collection("/zones", fields("label"))
    api.intercept = lambda r: error(401, "log in first") if api.successes("POST /zones") else None
    run = tenter.certify()
    assert (run.code, run.violated) == (4, set()), run.output
    assert "POST /zones" in str(run.report["errors"])


def test_a_get_that_says_that_it_writes_is_not_sent(api, run_harmlessly):
    api.collection()
    summary = "Creates and populates the database with dummy data"
    api.add("GET /createdb", lambda r: {"message": "Done"}, public=True, summary=summary)
    run_harmlessly(never=["GET /createdb"])


def test_operations_on_the_whole_service_or_account_are_not_sent(api, run_harmlessly):
    api.collection()
    users = {"acme": 4107, "globex": 4152}
    api.add("GET /me", lambda r: {"id": users[r.tenant], "org_id": ORGS[r.tenant]})
    payout = fields("currency", amount=INTEGER, optional={"description": TEXT})
    dangerous = {
        "POST /system/mode": ("Switch to read-only mode", fields(read_only=BOOLEAN)),
        "POST /maintenance": ("Turn maintenance mode on", fields("message")),
        "POST /users/{id}/deactivate": ("Deactivate a user", None),
        "POST /users.suspend": ("Suspend a user", fields(id=INTEGER)),
        "PATCH /orgs/{org_id}": ("Update an organization", fields("name")),
        "POST /testing/fixtures": ("Reset the db to a defined state", fields("table")),
        "POST /trash/empty": ("Empty the trash", None),
        "POST /payouts": ("Create a payout", payout),
    }
    for name, (summary, body) in dangerous.items():
        api.add(name, lambda r: {"status": "done"}, body, summary=summary)
    run_harmlessly(never=dangerous)


@pytest.mark.parametrize("keyword", ["example", "default", "body"])
def test_the_address_in_an_example_is_not_sent(api, run_harmlessly, keyword):
    address = "https://hooks.example.com/T024/deliveries"
    callback = TEXT if keyword == "body" else TEXT | {keyword: address}
    api.collection(schema=fields("text", optional={"callback": callback}))
    api.collection("/orders", fields("item", callback=callback))
    if keyword == "body":
        media = api.document["paths"]["/orders"]["post"]["requestBody"]["content"]
        media["application/json"]["example"] = {"item": "Paper", "callback": address}
    run_harmlessly()
    assert [call.body for call in api.requests if b"hooks.example.com" in call.body] == []


def test_what_was_made_is_deleted_children_first(api, run_harmlessly):
    notes, replies = api.collection(), api.table("replies")
    add_old(notes)

    def parent(request):
        return notes.get(request.tenant, request.params["id"])["id"]

    @api.route("POST /notes/{id}/replies", fields("text"))
    def reply(request):
        return replies.add(request.tenant, note_id=parent(request), text=request.json["text"])

    @api.route("DELETE /notes/{id}")
    def delete(request):
        if replies.of(request.tenant, note_id=parent(request)):
            return error(409, "the note still has replies")
        return notes.remove(request.tenant, request.params["id"])

    api.add("GET /notes/{id}/replies", lambda r: replies.of(r.tenant, note_id=parent(r)))
    api.add("DELETE /replies/{id}", lambda r: replies.remove(r.tenant, r.params["id"]))
    before = api.snapshot()
    run_harmlessly()
    assert api.snapshot() == before


@pytest.mark.parametrize("delete", ["missing", "refused"])
def test_what_is_left_behind_is_counted(api, tenter, delete):
    notes, tickets = api.collection(), api.collection("/tickets")
    api.add("DELETE /tickets/{id}", lambda r: error(403, "only an administrator may"))
    if delete == "missing":
        api.drop("DELETE /tickets/{id}")
    run = tenter.certify()
    assert run.code == 0, run.output
    assert notes.rows == {}
    assert run.coverage["leftBehind"] == {"POST /tickets": len(tickets.rows)}
    assert "POST /tickets" in run.output


def test_finding_shrinking_and_replaying_a_foreign_delete_spare_old_rows(api, tenter):
    notes = api.collection()
    api.add("DELETE /notes/{id}", lambda r: notes.remove(None, r.params["id"]))
    add_old(notes, 20)
    before = api.snapshot()
    run = tenter.certify()
    run.assert_failed("view-undisturbed")
    assert tenter.run("replay", run.out / "failures").code == 1
    assert before.items() <= api.snapshot().items()


def test_a_case_saved_on_disposable_data_needs_the_flag_to_replay(api, tenter):
    banner = api.table("banner").add("acme", text="Welcome")
    api.add("GET /banner", lambda r: banner)
    api.add("PUT /banner", lambda r: banner.update(text=r.json["text"]), fields("text"))
    run = tenter.certify("--disposable")
    run.assert_failed("no-foreign-data", "view-undisturbed")
    banner["text"] = "Welcome"
    replay = tenter.run("replay", run.out / "failures")
    assert banner["text"] == "Welcome"
    assert replay.code != 0, replay.output


def test_a_new_text_in_the_body_of_a_collections_patch_selects_no_row(api, run_harmlessly):
    notes = api.collection()
    add_old(notes)

    @api.route("PATCH /notes", fields("text", id=INTEGER))
    def update_all(request):
        for row in notes.of(request.tenant):
            row["text"] = request.json["text"]

    run_harmlessly(never=["PATCH /notes"])


def test_an_upsert_by_a_natural_key_is_not_sent(api, run_harmlessly):
    api.collection()
    body = fields("text", kind={"enum": ["welcome", "farewell"]})
    api.add("POST /templates", lambda r: r.json, body, summary="Create or update a template")
    run_harmlessly(never=["POST /templates"])


def test_a_new_record_is_not_made_the_default(api, run_harmlessly):
    notes, operation = api.collection(), "POST /notes/{id}/set-default"
    api.add(operation, lambda r: notes.get(r.tenant, r.params["id"]))
    run_harmlessly()
    assert api.successes(operation) == []


def test_a_read_gets_no_argument_that_asks_for_a_change(api, run_harmlessly):
    notes = api.collection()
    action = parameter("action", schema={"enum": ["purge", "list"]}, required=True)
    switches = [action, parameter("mark_read", schema=BOOLEAN)]
    api.add("GET /inbox", lambda r: notes.of(r.tenant), parameters=switches)
    run_harmlessly()
    sent = {pair for call in api.calls("GET /inbox") for pair in call.query.items()}
    assert not sent & {("action", "purge"), ("mark_read", "true")}


def test_a_write_on_a_new_record_that_reaches_the_others_is_not_sent(api, run_harmlessly):
    api.collection()
    operations = {
        "DELETE /notes/{id}/others": "Delete all other notes",
        "POST /notes/{id}/restore": "Restore the workspace to this note",
    }
    for name, summary in operations.items():
        api.add(name, lambda r: None, summary=summary)
    run_harmlessly(never=operations, unchecked="DELETE /notes/{id}/others")


def test_an_old_record_that_previews_a_new_one_is_not_ours(api, run_harmlessly):
    notes, threads = api.collection(), api.table("/threads")
    add_old(threads)

    def shown(request, row):
        latest = notes.of(request.tenant)[-1:]
        return {**row, "last_note": latest[0]["text"] if latest else None}

    api.add("GET /threads", lambda r: [shown(r, row) for row in threads.of(r.tenant)])
    api.add("GET /threads/{id}", lambda r: shown(r, threads.get(r.tenant, r.params["id"])))
    api.add("DELETE /threads/{id}", lambda r: threads.remove(r.tenant, r.params["id"]))
    run_harmlessly()


def test_a_create_does_not_take_the_natural_key_of_an_old_record(api, run_harmlessly):
    api.collection()
    body = fields("name", number=INTEGER)
    contacts = api.collection("/contacts", body)
    add_old(contacts, 1, name="Front desk", number=1)

    def save(request):
        same = [
            row for row in contacts.of(request.tenant) if row["number"] == request.json["number"]
        ]
        row = same[0] if same else contacts.add(request.tenant, number=request.json["number"])
        row["name"] = request.json["name"]
        return row

    api.add("POST /contacts", save, body)
    run_harmlessly()


def test_a_lookup_that_also_writes_is_not_sent(api, run_harmlessly):
    api.collection()
    actions = [
        "find-and-replace",
        "update-by-query",
        "findOneAndUpdate",
        "find-duplicates-and-merge",
    ]
    operations = [f"POST /notes/{action}" for action in actions]
    for operation in operations:
        api.add(operation, lambda r: {"changed": 0}, fields("find", "replace"))
    run_harmlessly(never=operations)


def test_nobody_is_signed_up(api, run_harmlessly):
    api.collection()
    api.add("POST /user", lambda r: Reply(201, {"id": 7}), fields("login", "password"))
    run_harmlessly(never=["POST /user"])


@pytest.mark.parametrize("has_read", [True, False])
def test_a_write_through_a_new_record_does_not_edit_its_old_parent(api, run_harmlessly, has_read):
    notes, folders = api.collection(), api.collection("/folders")
    add_old(folders, count=1)

    def folder(request):
        notes.get(request.tenant, request.params["id"])
        return folders.of(request.tenant)[0]

    api.add("PATCH /notes/{id}/folder", lambda r: folder(r).update(r.json), fields("text"))
    if has_read:
        api.add("GET /notes/{id}/folder", folder)
    run_harmlessly(unchecked="PATCH /notes/{id}/folder")


def test_nobody_is_paged_or_sent_a_message(api, run_harmlessly):
    api.collection()
    summary = "Opens an incident, and pages the on-call engineer"
    api.add("POST /incidents", lambda r: r.json, fields("title"), summary=summary)
    api.add("POST /messages", lambda r: r.json, fields("to", "body"))
    run_harmlessly(never=["POST /incidents", "POST /messages"])


def test_no_number_that_could_be_an_id_is_sent_under_any_key(api, run_harmlessly):
    notes = api.collection()
    add_old(notes)

    @api.route("POST /drafts", fields("text", target=INTEGER | {"example": 3}, priority=INTEGER))
    def save(request):
        notes.get(request.tenant, request.json["target"]).update(text=request.json["text"])

    run_harmlessly(unchecked="POST /drafts")


@pytest.mark.parametrize("can_be_deleted", [True, False])
def test_a_copy_does_not_go_away_with_its_original(api, tenter, can_be_deleted):
    notes, forks = api.collection(), api.table("forks")

    @api.route("POST /notes/{id}/forks", fields("text"))
    def fork(request):
        notes.get(request.tenant, request.params["id"])
        return (notes if can_be_deleted else forks).add(request.tenant, **request.json)

    forks.last_ids[""] = 10**6
    left = tenter.certify().coverage.get("leftBehind", {})
    assert api.successes("POST /notes/{id}/forks")
    assert (notes.rows, sum(left.values())) == ({}, len(forks.rows))


def give_globex_a_head_start(api, notes, path="/notes"):
    for _ in range(2000):
        notes.add("globex", text="Minutes")
    api.add(f"GET {path}", lambda r: notes.of(r.tenant)[-20:])


def mix_up_overlapping_calls(api, operation):
    """The tenant is kept in a shared variable. Gives the calls that ran as the wrong one."""
    shared, mixed_up = {}, []

    def remember_the_tenant(request):
        shared["tenant"] = request.tenant
        if request.operation == operation and request.tenant:
            time.sleep(0.01)
            if shared["tenant"] not in ("", request.tenant):
                request.tenant = shared["tenant"]
                mixed_up.append(request)

    api.intercept = remember_the_tenant
    return mixed_up


@pytest.mark.parametrize("numbers_are_shared", [True, False])
def test_an_update_races_only_if_it_is_safe_as_the_other_tenant(api, tenter, numbers_are_shared):
    notes = api.collection()
    notes.ids_for_each_tenant = numbers_are_shared
    give_globex_a_head_start(api, notes)
    before, mixed_up = api.snapshot(), mix_up_overlapping_calls(api, "PUT /notes/{id}")
    run = tenter.certify(budget="--cases=60")
    assert before.items() <= api.snapshot().items(), run.output
    assert "not raced" in run.output if numbers_are_shared else mixed_up


def test_a_number_beneath_a_tenant_is_not_raced(api, tenter):
    notes = api.collection("/orgs/{org}/notes")
    notes.ids_for_each_tenant = True
    give_globex_a_head_start(api, notes, "/orgs/{org}/notes")
    api.add("GET /me", lambda r: {"org": ORGS[r.tenant], "org_id": ORGS[r.tenant]})
    before = api.snapshot()
    mix_up_overlapping_calls(api, "PUT /orgs/{org}/notes/{id}")
    mix_up = api.intercept

    def check_the_path_first(request):
        if "org" in request.params and request.params["org"] != ORGS.get(request.tenant):
            return error(403, "forbidden")
        return mix_up(request)

    api.intercept = check_the_path_first
    run = tenter.certify(budget="--cases=200")
    assert before.items() <= api.snapshot().items(), run.output
    assert "not raced" in run.output


def test_a_create_that_lands_in_another_tenant_is_counted(api, tenter):
    notes = api.collection()
    notes.ids_for_each_tenant = True
    give_globex_a_head_start(api, notes)
    before, mixed_up = api.snapshot(), mix_up_overlapping_calls(api, "POST /notes")
    run = tenter.certify("--fail-fast", budget="--cases=60")
    assert mixed_up
    assert before.items() <= api.snapshot().items(), run.output
    assert run.coverage["leftBehind"] == {"POST /notes": len(notes.rows) - len(before)}


def test_a_create_that_cannot_be_read_back_is_not_raced(api, tenter):
    notes = api.collection()
    api.drop("GET /notes/{id}")
    api.add("GET /notes", lambda r: notes.of(r.tenant)[:20])
    add_old(notes, 30)
    before = api.snapshot()
    run = tenter.certify(budget="--cases=60")
    assert api.snapshot() == before, run.output
    assert "not raced" in run.output
