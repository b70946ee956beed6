"""Chroma's embedded client, with one of its tenants for each of Tenter's.

With --checked, each call first looks its collection up in the caller's tenant.
"""

import functools
import sys
from uuid import UUID

import chromadb
import numpy
import tenter
from chromadb import errors
from chromadb.api import ClientAPI
from chromadb.config import DEFAULT_DATABASE, Settings

SETTINGS = Settings(anonymized_telemetry=False)
admin = chromadb.AdminClient(SETTINGS)
service = tenter.Service(
    "chromadb",
    version=chromadb.__version__,
    tenants=["acme", "globex", "initech"],
    errors={errors.NotFoundError: tenter.NotFound, errors.ChromaError: tenter.Refused},
)


@functools.cache
def client(tenant: str) -> ClientAPI:
    admin.create_tenant(tenant)
    admin.create_database(DEFAULT_DATABASE, tenant)
    return chromadb.Client(SETTINGS, tenant)


def checked(tenant: str, collection_id: UUID) -> ClientAPI:
    if "--checked" in sys.argv:
        client(tenant).get_collection_by_id(collection_id, embedding_function=None)
    return client(tenant)


@service.write
def create_collection(tenant: str, name: str) -> UUID:
    return client(tenant).create_collection(f"c-{name}", embedding_function=None).id


@service.write
def add(tenant: str, collection_id: UUID, key: str, text: str) -> None:
    checked(tenant, collection_id)._add(
        [key], collection_id, [numpy.array([0.5])], documents=[text]
    )


@service.read
def get(tenant: str, collection_id: UUID) -> chromadb.GetResult:
    return checked(tenant, collection_id)._get(collection_id)


@service.read
def count(tenant: str, collection_id: UUID) -> int:
    return checked(tenant, collection_id)._count(collection_id)


if __name__ == "__main__":
    service.serve()
