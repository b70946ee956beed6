"""A SQLAlchemy table with a tenant column. With --leaky, one query forgets that column."""

import sys

import tenter
from sqlalchemy import Select, create_engine, delete, select
from sqlalchemy.exc import IntegrityError, NoResultFound
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, sessionmaker
from sqlalchemy.schema import UniqueConstraint


class Base(DeclarativeBase):
    pass


class Note(Base):
    __tablename__ = "notes"
    __table_args__ = (UniqueConstraint("tenant", "title"),)
    id: Mapped[int] = mapped_column(primary_key=True)
    tenant: Mapped[str]
    title: Mapped[str]
    body: Mapped[str]


engine = create_engine("sqlite://")
Base.metadata.create_all(engine)
transaction = sessionmaker(engine, expire_on_commit=False).begin
service = tenter.Service(
    "sqlalchemy", errors={NoResultFound: tenter.NotFound, IntegrityError: tenter.Conflict}
)


def notes_of(tenant: str) -> Select[Note]:
    return select(Note).where(Note.tenant == tenant)


@service.reset
def reset() -> None:
    with transaction() as session:
        session.execute(delete(Note))


@service.write
def create(tenant: str, title: str, body: str) -> Note:
    with transaction() as session:
        return session.merge(Note(tenant=tenant, title=title, body=body))


@service.read
def get(tenant: str, id: int) -> Note:
    with transaction() as session:
        return session.scalars(notes_of(tenant).where(Note.id == id)).one()


@service.write
def update(tenant: str, id: int, body: str) -> None:
    notes = select(Note) if "--leaky" in sys.argv else notes_of(tenant)
    with transaction() as session:
        session.scalars(notes.where(Note.id == id)).one().body = body


@service.write
def remove(tenant: str, id: int) -> None:
    with transaction() as session:
        session.delete(session.scalars(notes_of(tenant).where(Note.id == id)).one())


@service.read
def search(tenant: str, query: str, limit: int = 20) -> list[Note]:
    with transaction() as session:
        return list(session.scalars(notes_of(tenant).where(Note.body.contains(query)).limit(limit)))


if __name__ == "__main__":
    service.serve()
