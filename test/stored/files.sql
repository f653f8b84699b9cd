-- The name and place of each file that a set of stored tables consists of.
SELECT relname, pg_relation_filepath(c.oid)
FROM pg_class c JOIN pg_am a ON a.oid = c.relam
WHERE amname LIKE 'dyntable%'
ORDER BY 1;
