import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;

/** An ordinary JDBC application. It knows nothing of dynamic tables. Takes a JDBC URL. */
public class JdbcClient {
    private static final int ROWS = 1000;

    public static void main(String[] arguments) throws SQLException {
        for (String rewrite : new String[] {"false", "true"}) {
            String url = arguments[0] + "&reWriteBatchedInserts=" + rewrite;
            try (Connection db = DriverManager.getConnection(url);
                    Statement ddl = db.createStatement()) {
                ddl.execute("DROP TABLE IF EXISTS orders");
                ddl.execute("CREATE TABLE orders (id bigserial PRIMARY KEY, quantity int NOT NULL)");
                db.setAutoCommit(false);
                insertWithGeneratedKeys(db);
                updateWithCounts(db);
                upsert(db);
                failInMidBatch(db);
                readInPortions(db);
            }
        }
    }

    private static void insertWithGeneratedKeys(Connection db) throws SQLException {
        String sql = "INSERT INTO orders (quantity) VALUES (?)";
        try (PreparedStatement insert = db.prepareStatement(sql, new String[] {"id"})) {
            for (int i = 0; i < ROWS; i++) {
                insert.setInt(1, 1);
                insert.addBatch();
            }
            insert.executeBatch();
            ResultSet keys = insert.getGeneratedKeys();
            for (long id = 1; id <= ROWS; id++) {
                expect("generated key", id, keys.next() ? keys.getLong(1) : null);
            }
        }
        db.commit();
    }

    private static void updateWithCounts(Connection db) throws SQLException {
        int[] counts = runBatch(db, "UPDATE orders SET quantity = quantity + 1 WHERE id = ?", 0, ROWS);
        expect("rows updated for a missing key", 0, counts[0]);
        expect("rows updated", ROWS, Arrays.stream(counts).sum());
        db.commit();
    }

    private static void upsert(Connection db) throws SQLException {
        String sql = "INSERT INTO orders VALUES (?, 7) "
                + "ON CONFLICT (id) DO UPDATE SET quantity = excluded.quantity";
        runBatch(db, sql, ROWS / 2 + 1, 2 * ROWS);
        db.commit();
    }

    private static void failInMidBatch(Connection db) throws SQLException {
        String state = null;
        try {
            runBatch(db, "INSERT INTO orders VALUES (?, 0)", -50, 50);
        } catch (BatchUpdateException error) {
            state = error.getSQLState();
        }
        expect("SQLSTATE of a duplicate key", "23505", state);
        db.rollback();
    }

    private static void readInPortions(Connection db) throws SQLException {
        try (Statement query = db.createStatement()) {
            query.setFetchSize(64);
            ResultSet rows = query.executeQuery("SELECT id, quantity FROM orders ORDER BY id");
            long id = 0;
            while (rows.next()) {
                expect("id", ++id, rows.getLong(1));
                expect("quantity", id <= ROWS / 2 ? 2 : 7, rows.getInt(2));
            }
            expect("rows read", 2L * ROWS, id);
        }
        db.commit();
    }

    private static int[] runBatch(Connection db, String sql, long firstId, long lastId)
            throws SQLException {
        try (PreparedStatement statement = db.prepareStatement(sql)) {
            for (long id = firstId; id <= lastId; id++) {
                statement.setLong(1, id);
                statement.addBatch();
            }
            return statement.executeBatch();
        }
    }

    private static void expect(String what, Object expected, Object actual) {
        if (!expected.equals(actual)) {
            throw new AssertionError(what + ": expected " + expected + ", got " + actual);
        }
    }
}
