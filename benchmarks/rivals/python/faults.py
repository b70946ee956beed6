"""The faulty stores. `src/fault.rs` has the same ones."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from store import Key, Log, Record, Store


class TruncateWithoutTenant(Store):
    def logs_to_truncate(self, key: Key) -> Iterable[Log]:
        return self.namesakes(key[1])


class ListByPrefix(Store):
    def list_executions(self, tenant: str) -> list[str]:
        return [log.execution for log in self.logs.values() if log.owner.startswith(tenant)]


class ReadByLike(Store):
    def logs_to_read(self, tenant: str, execution: str) -> Iterable[Log]:
        # Compiling a pattern for each new name would charge the tool that tries more names.
        if "%" not in tenant and "_" not in tenant:
            return super().logs_to_read(tenant, execution)
        like = re.compile(re.escape(tenant).replace("%", ".*").replace("_", "."), re.DOTALL)
        return [log for log in self.namesakes(execution) if like.fullmatch(log.owner)]


class TenantLowerCased(Store):
    def owner(self, tenant: str) -> str:
        return tenant.lower()


class JoinedByColon(Store):
    def key(self, tenant: str, execution: str) -> Key:
        return f"{tenant}:{execution}", ""


class TenantCutAt63(Store):
    def owner(self, tenant: str) -> str:
        return tenant[:63]


class TenantPercentDecoded(Store):
    def owner(self, tenant: str) -> str:
        return unquote(tenant)


class EmptyTenantReadsAll(Store):
    def logs_to_read(self, tenant: str, execution: str) -> Iterable[Log]:
        return super().logs_to_read(tenant, execution) if tenant else self.namesakes(execution)


class ReadCacheWithoutTenant(Store):
    def open(self) -> None:
        super().open()
        self.cache: dict[tuple[str, int], list[Record]] = {}

    def begin_write(self, tenant: str, execution: str) -> Key:
        self.cache.clear()
        return super().begin_write(tenant, execution)

    def read(self, tenant: str, execution: str, from_: int) -> list[Record]:
        return self.cache.setdefault((execution, from_), super().read(tenant, execution, from_))


class DeleteKeepsSnapshots(Store):
    def delete(self, tenant: str, execution: str) -> None:
        self.logs.pop(self.begin_write(tenant, execution), None)


class ReadStopsAt100(Store):
    def read(self, tenant: str, execution: str, from_: int) -> list[Record]:
        return super().read(tenant, execution, from_)[:100]


class NullPayloadBecomesObject(Store):
    def read(self, tenant: str, execution: str, from_: int) -> list[Record]:
        events = super().read(tenant, execution, from_)
        return [event | {"payload": {}} if event["payload"] is None else event for event in events]


FAULTS: dict[str, type[Store]] = {
    "truncate-without-tenant": TruncateWithoutTenant,
    "list-by-prefix": ListByPrefix,
    "read-by-like": ReadByLike,
    "tenant-lower-cased": TenantLowerCased,
    "joined-by-colon": JoinedByColon,
    "tenant-cut-at-63": TenantCutAt63,
    "tenant-percent-decoded": TenantPercentDecoded,
    "empty-tenant-reads-all": EmptyTenantReadsAll,
    "read-cache-without-tenant": ReadCacheWithoutTenant,
    "delete-keeps-snapshots": DeleteKeepsSnapshots,
    "read-stops-at-100": ReadStopsAt100,
    "null-payload-becomes-object": NullPayloadBecomesObject,
}
CORRECT = "none"
STORES = FAULTS | {CORRECT: Store}
