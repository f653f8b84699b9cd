"""An ordinary psycopg application. It knows nothing of dynamic tables."""

import unittest
from decimal import Decimal

import psycopg
from psycopg.types.json import Jsonb

INSERT = "INSERT INTO documents (id, price) VALUES (%s, %s)"


class PsycopgTest(unittest.TestCase):
    def setUp(self) -> None:
        self.db = psycopg.connect(autocommit=True)
        self.addCleanup(self.db.close)
        self.db.execute("DROP TABLE IF EXISTS documents")
        self.db.execute(
            "CREATE TABLE documents "
            "(id bigint PRIMARY KEY, price numeric CHECK (price >= 0), body jsonb, scan bytea)"
        )

    def ids(self) -> list[int]:
        return [row[0] for row in self.db.execute("SELECT id FROM documents ORDER BY id")]

    def test_binary_values_come_back_unchanged(self) -> None:
        scan = bytes(range(256)) * 4000
        self.db.execute(
            "INSERT INTO documents VALUES (%b, %b, %b, %b)",
            (1, Decimal("2.50"), Jsonb({"tags": ["é"]}), scan),
        )
        row = self.db.execute("SELECT *, price::text FROM documents", binary=True).fetchone()
        self.assertEqual(row, (1, Decimal("2.50"), {"tags": ["é"]}, scan, "2.50"))

    def test_pipelined_batch_and_prepared_lookups(self) -> None:
        cursor = self.db.cursor()
        cursor.executemany(INSERT, [(i, i * 2) for i in range(300)])
        self.assertEqual(cursor.rowcount, 300)
        for i in range(20):
            cursor.execute("SELECT price FROM documents WHERE id = %s", (i,), prepare=True)
            self.assertEqual(cursor.fetchall(), [(i * 2,)])
        cursor.execute("DELETE FROM documents WHERE id = ANY (%s)", ([1, 5, 999],))
        self.assertEqual(cursor.rowcount, 2)

    def test_copy_in_and_out(self) -> None:
        with self.db.cursor().copy("COPY documents (id) FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["int8"])
            for i in range(5000):
                copy.write_row((i,))
        with self.db.cursor().copy("COPY documents (id) TO STDOUT") as copy:
            self.assertEqual(sorted(int(row[0]) for row in copy.rows()), list(range(5000)))

    def test_errors_name_their_constraint_and_undo_only_the_inner_block(self) -> None:
        with self.db.transaction():
            self.db.execute(INSERT, (1, 1))
            for row, error, constraint in (
                ((1, 1), psycopg.errors.UniqueViolation, "documents_pkey"),
                ((3, -1), psycopg.errors.CheckViolation, "documents_price_check"),
            ):
                with self.assertRaises(error) as caught, self.db.transaction():
                    self.db.execute(INSERT, (2, 1))
                    self.db.execute(INSERT, row)
                self.assertEqual(caught.exception.diag.constraint_name, constraint)
                self.assertEqual(caught.exception.diag.table_name, "documents")
        self.assertEqual(self.ids(), [1])

    def test_server_side_cursor(self) -> None:
        self.db.execute("INSERT INTO documents SELECT generate_series(1, 500)")
        with self.db.transaction(), self.db.cursor("reader", scrollable=True) as cursor:
            cursor.execute("SELECT id FROM documents ORDER BY id")
            self.assertEqual(cursor.fetchmany(2), [(1,), (2,)])
            self.db.execute("DELETE FROM documents")
            cursor.scroll(-1)
            self.assertEqual([row[0] for row in cursor], list(range(2, 501)))

    def test_two_phase_commit(self) -> None:
        with psycopg.connect() as other:
            other.tpc_begin("order 1")
            other.execute(INSERT, (1, 1))
            other.tpc_prepare()
            self.assertEqual(self.ids(), [])
            other.tpc_commit()
        self.assertEqual(self.ids(), [1])


if __name__ == "__main__":
    unittest.main()
