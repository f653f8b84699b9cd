-- More queries over "calls" (see calls.sql), valid in PostgreSQL and DuckDB.
-- Their filters hold for some rows of nearly every stride, so statistics cannot answer them.

-- Q6: integer filters.
SELECT count(*), avg(duration_s), max(setup_ms) FROM calls
WHERE duration_s BETWEEN 30 AND 600 AND signal_dbm < -90;

-- Q7: numeric filters and arithmetic.
SELECT sum(charge + tax), sum(billed_minutes * rate), avg(interconnect_cost) FROM calls
WHERE charge > 2.50 AND rate < 3.00;

-- Q8: floats.
SELECT radio, count(*), avg(voice_score), min(cell_latitude), max(cell_longitude) FROM calls
WHERE cell_latitude BETWEEN 45.5 AND 52.25 AND voice_score < 4 GROUP BY radio ORDER BY radio;

-- Q9: text filters with IN, and groups of two columns.
SELECT home_region, outcome, count(*), avg(ring_s) FROM calls
WHERE outcome IN ('busy', 'rejected', 'failed') AND call_type = 'voice'
GROUP BY home_region, outcome ORDER BY home_region, outcome;

-- Q10: LIKE.
SELECT device_vendor, count(*), sum(packets_lost) FROM calls
WHERE device_model LIKE '%Pro' AND switch_name NOT LIKE '%-0'
GROUP BY device_vendor ORDER BY device_vendor;

-- Q11: OR, over a column that is mostly null.
SELECT segment, count(*), sum(charge), max(ended_at) FROM calls
WHERE roaming_country IS NOT NULL OR callee_country <> 'RU' OR duration_s > 1800
GROUP BY segment ORDER BY segment;

-- Q12: a daily report with FILTER and CASE.
SELECT call_date, count(*), count(*) FILTER (WHERE outcome = 'answered'),
       sum(duration_s) FILTER (WHERE is_on_net), sum(CASE WHEN handovers > 0 THEN 1 ELSE 0 END)
FROM calls WHERE started_at >= '2024-03-08' AND started_at < '2024-03-22'
GROUP BY call_date ORDER BY call_date;

-- Q13: HAVING, on groups of the key's prefix.
SELECT caller, count(*), sum(charge) FROM calls WHERE NOT is_in_bundle AND ring_s > 3
GROUP BY caller HAVING count(*) > 150 AND sum(charge) > 1000 ORDER BY caller;

-- Q14: the busiest of very many groups (over 50,000).
SELECT first_cell_id, count(*) AS n, sum(duration_s + ring_s) FROM calls WHERE setup_ms > 600
GROUP BY first_cell_id ORDER BY n DESC, first_cell_id LIMIT 20;

-- Q15: the first rows by a column that is not in the key.
SELECT caller, call_id, charge, duration_s FROM calls WHERE radio <> 'LTE'
ORDER BY charge DESC, call_id LIMIT 10;
