"""Sound subjects that a careless harness would fail, each beside a faulty twin."""

import json

import pytest

QUICK = ["--seed=1", "--cases=300"]
COLUMNS = {"uuid": "uuid.UUID", "integer": "int"}


def with_a_column(store, form, key="number"):
    return store(f"""
    class Adapter(Store):
        tenant_format = {form!r}
        def logs(self, tenant):
            value = {COLUMNS[form]}(tenant)
            number = int(value)
            assert str(value) == tenant and 0 <= number < 2 ** {128 if form == "uuid" else 63}
            return super().logs({key})
    """)


@pytest.mark.parametrize("form", COLUMNS)
def test_a_typed_tenant_column_passes(run_tenter, store, form):
    run = run_tenter("certify", "store", *QUICK, adapter=with_a_column(store, form))
    assert run.code == 0, run.output


@pytest.mark.parametrize(
    ("form", "key"),
    [
        ("uuid", "tenant[:8]"),
        ("uuid", "tenant[-12:]"),
        ("integer", "float(number)"),
        ("integer", "number & 0xFFFFFFFF"),
        ("integer", "number or next(iter(self.tenants), 0)"),
    ],
)
@pytest.mark.sampled
def test_typed_tenants_come_in_related_pairs(run_tenter, store, form, key):
    adapter = with_a_column(store, form, key)
    found = run_tenter("certify", "store", *QUICK, adapter=adapter)
    assert "store.read-isolated" in found.violated, found.output
    assert run_tenter("replay", found.out / "failures", adapter=adapter).code == 1


def test_an_unknown_tenant_format_is_a_broken_adapter(run_tenter, store):
    run = run_tenter(
        "certify", "store", adapter=store("Adapter = Store; Store.tenant_format = 'x'")
    )
    assert run.code == 4
    assert "uuid" in run.output


LAGGING = """
class Adapter(Store):
    capabilities = ()
    def open(self):
        super().open()
        self.queue = []
    def append(self, tenant, execution, event):
        self.queue.append((time.monotonic() + 0.05, tenant, execution, event))
    def drain(self, now):
        while self.queue and self.queue[0][0] <= now:
            super().append(*self.queue.pop(0)[1:])
    def read(self, tenant, execution, from_):
        self.drain(time.monotonic())
        return super().read(tenant, execution, from_)
    list_executions = None
"""


def test_an_eventually_consistent_store_passes_with_settle(run_tenter, store):
    adapter = store(f"{LAGGING}    def settle(self): self.drain(float('inf'))")
    run = run_tenter("certify", "store", *QUICK, adapter=adapter)
    assert run.code == 0, run.output


def test_without_settle_it_gets_a_hint(run_tenter, store):
    options = ["--seed=1", "--cases=0", "--only=store.reads-back"]
    run = run_tenter("certify", "store", *options, adapter=store(LAGGING))
    assert run.code == 1
    assert "`settle`" in run.output


def test_a_lasting_fault_in_reads_does_not_cost_a_late_list_its_hint(run_tenter, store):
    adapter = store("""
    class Adapter(Store):
        capabilities = ()
        written = 0
        def append(self, tenant, execution, event):
            super().append(tenant, execution, event)
            self.written = time.monotonic()
        def read(self, tenant, execution, from_):
            return super().read(tenant, execution, from_)[:-1]
        def list_executions(self, tenant):
            return super().list_executions(tenant) if time.monotonic() > self.written + 0.2 else []
    """)
    options = ["--seed=1", "--cases=20", "--jobs=1", "--only=store.reads-back,store.list-complete"]
    run = run_tenter("certify", "store", *options, adapter=adapter)
    hinted = {
        one["requirement"]: "`settle`" in str(one.get("hint")) for one in run.report["failures"]
    }
    assert hinted == {"store.reads-back": False, "store.list-complete": True}, run.output


def test_events_that_another_tenant_hides_for_a_moment_are_not_called_late(run_tenter, store):
    adapter = store("""
    class Adapter(Store):
        capabilities = ()
        writer, written = None, 0
        def append(self, tenant, execution, event):
            super().append(tenant, execution, event)
            self.writer, self.written = tenant, time.monotonic()
        def read(self, tenant, execution, from_):
            is_hidden = tenant != self.writer and time.monotonic() < self.written + 0.2
            return [] if is_hidden else super().read(tenant, execution, from_)
    """)
    options = ["--seed=1", "--cases=20", "--only=store.write-isolated"]
    run = run_tenter("certify", "store", *options, adapter=adapter)
    assert run.violated == {"store.write-isolated"}, run.output
    assert "`settle`" not in run.output


def test_an_adapter_that_keeps_data_across_open_is_broken(run_tenter, store):
    adapter = store("""
    class Adapter(Store):
        tenants = {}
        def open(self): pass
    """)
    run = run_tenter("certify", "store", *QUICK, adapter=adapter)
    assert (run.code, run.violated) == (4, set())
    assert "fresh" in run.output


@pytest.mark.slow
def test_a_failure_that_needs_earlier_cases_is_saved_with_them(run_tenter, store):
    adapter = store("""
    class Adapter(Store):
        slots = {}
        def logs(self, tenant):
            return super().logs(min(self.slots.setdefault(tenant, len(self.slots)), 40))
    """)
    only = "--only=store.read-isolated"
    found = run_tenter("certify", "store", *QUICK, "--jobs=1", only, adapter=adapter)
    (failure,) = found.report["failures"]
    assert failure["reproduced"], found.output
    assert run_tenter("replay", found.out / failure["file"], adapter=adapter).code == 1


@pytest.mark.slow
def test_a_failure_that_no_steps_repeat_says_so(run_tenter, store, tmp_path):
    adapter = store(f"""
    class Adapter(Store):
        def read(self, tenant, execution, from_):
            events = super().read(tenant, execution, from_)
            if events and not os.path.exists({json.dumps(str(tmp_path / "once"))}):
                os.mkdir({json.dumps(str(tmp_path / "once"))})
                return [events[0] | {{"timestamp": -1}}, *events[1:]]
            return events
    """)
    run = run_tenter("certify", "store", *QUICK, "--jobs=1", adapter=adapter)
    assert [failure["reproduced"] for failure in run.report["failures"]] == [False], run.output
    assert "new process" in run.output
