"""An ordinary SQLAlchemy ORM application. It knows nothing of dynamic tables."""

# SQLAlchemy 1.4 ships no type hints.
# mypy: disable-error-code="import, misc"

import unittest
from typing import Any

from sqlalchemy import Column, Integer, String, create_engine, func, inspect, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, declarative_base, joinedload, relationship
from sqlalchemy.orm.exc import StaleDataError

Base: Any = declarative_base()
engine = create_engine("postgresql+psycopg2://", future=True)


class Author(Base):
    __tablename__ = "authors"
    id = Column(Integer, primary_key=True)
    name = Column(String(40), nullable=False)
    version = Column(Integer, nullable=False)
    # PostgreSQL allows no foreign key on a foreign table, so the mapping names the join.
    books = relationship(
        "Book", primaryjoin="Author.id == foreign(Book.author_id)", cascade="all, delete-orphan"
    )
    __mapper_args__ = {"version_id_col": version}


class Book(Base):
    __tablename__ = "books"
    author_id = Column(Integer, primary_key=True)
    title = Column(String, primary_key=True)
    copies = Column(Integer, server_default="1")


class OrmTest(unittest.TestCase):
    def setUp(self) -> None:
        Base.metadata.drop_all(engine)
        Base.metadata.create_all(engine)
        self.session = Session(engine)
        self.addCleanup(self.session.close)
        self.session.add_all(
            Author(name=name, books=[Book(title=f"{name} {i}") for i in range(3)])
            for name in ("Ann", "Bo")
        )
        self.session.commit()

    def test_tables_are_found_again(self) -> None:
        Base.metadata.create_all(engine)
        columns = inspect(engine).get_columns("books")
        self.assertEqual([column["name"] for column in columns], ["author_id", "title", "copies"])

    def test_generated_keys_and_eager_loading(self) -> None:
        query = select(Author).options(joinedload(Author.books)).order_by(Author.id)
        authors = self.session.scalars(query).unique()
        self.assertEqual(
            [(a.id, a.name, sum(book.copies for book in a.books)) for a in authors],
            [(1, "Ann", 3), (2, "Bo", 3)],
        )

    def test_key_change_and_cascading_delete(self) -> None:
        self.session.get(Book, (2, "Bo 0"), with_for_update=True).title = "Renamed"
        self.session.delete(self.session.get(Author, 1))
        self.session.commit()
        titles = self.session.scalars(select(Book.title).order_by(Book.title)).all()
        self.assertEqual(titles, ["Bo 1", "Bo 2", "Renamed"])

    def test_optimistic_locking(self) -> None:
        author = self.session.get(Author, 1)
        with Session(engine) as other, other.begin():
            other.get(Author, 1).name = "Anna"
        author.name = "Annie"
        self.assertRaises(StaleDataError, self.session.commit)

    def test_duplicate_in_a_nested_transaction(self) -> None:
        self.session.add(Book(author_id=1, title="New"))
        with self.assertRaises(IntegrityError), self.session.begin_nested():
            self.session.add(Book(author_id=1, title="Ann 0"))
        self.session.commit()
        self.assertEqual(self.session.scalar(select(func.count()).select_from(Book)), 7)

    def test_upsert(self) -> None:
        rows = insert(Book).values([(1, "Ann 0", 5), (1, "New", 2)])
        upsert = rows.on_conflict_do_update(
            index_elements=[Book.author_id, Book.title],
            set_={"copies": Book.copies + rows.excluded.copies},
        )
        self.assertEqual(self.session.scalars(upsert.returning(Book.copies)).all(), [6, 2])


if __name__ == "__main__":
    unittest.main()
