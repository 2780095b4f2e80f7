-- Queries that pail and its peers all run as written. A title that ends in [layout] marks one that
-- the tables' layout should help. `txns` and `accounts` are bucketed and sorted by account_id,
-- `visits` and `pages` by (site, url), `by_branch` is partitioned and bucketed, and `appended` got
-- its rows in 20 writes. The others have no layout.

-- Inner join [layout]
SELECT count(*), sum(amount), max(balance) FROM txns JOIN accounts USING (account_id) WHERE opened > DATE '2015-01-01';
-- Left join [layout]
SELECT count(segment), sum(amount) FROM txns t LEFT JOIN (SELECT * FROM accounts WHERE balance > 5000) a ON t.account_id = a.account_id;
-- Right join [layout]
SELECT count(amount), sum(balance) FROM (SELECT * FROM txns WHERE status = 'held') t RIGHT JOIN accounts a ON t.account_id = a.account_id;
-- Full join [layout]
SELECT count(amount), count(balance), count(*) FROM (SELECT * FROM txns WHERE amount > 2000) t FULL JOIN (SELECT * FROM accounts WHERE balance > 5000) a ON t.account_id = a.account_id;
-- Semi join [layout]
SELECT count(*), sum(balance) FROM accounts a WHERE EXISTS (SELECT 1 FROM txns t WHERE t.account_id = a.account_id AND amount > 10000);
-- Anti join [layout]
SELECT count(*), sum(balance) FROM accounts a WHERE NOT EXISTS (SELECT 1 FROM txns t WHERE t.account_id = a.account_id AND status = 'failed');
-- Join with an inequality [layout]
SELECT count(*) FROM txns t JOIN accounts a ON t.account_id = a.account_id AND t.amount > a.balance;
-- Self join [layout]
SELECT count(*) FROM txns a JOIN txns b ON a.account_id = b.account_id AND a.txn_date = b.txn_date WHERE a.status = 'failed' AND b.status = 'posted';
-- Join on two long text keys [layout]
SELECT count(*), sum(score), sum(weight) FROM visits v JOIN pages p ON v.site = p.site AND v.url = p.url;
-- Join of 48 x 128 small files [layout]
SELECT segment, count(*), sum(amount) FROM by_branch JOIN accounts USING (account_id) GROUP BY segment ORDER BY segment;
-- Join after 20 appends [layout]
SELECT segment, count(*), sum(amount) FROM appended JOIN accounts USING (account_id) GROUP BY segment ORDER BY segment;
-- Join with one side bucketed
SELECT count(*), sum(amount), max(balance) FROM txns JOIN raw_accounts USING (account_id);
-- Join with no layout
SELECT segment, count(*), sum(amount) FROM raw_txns JOIN raw_accounts USING (account_id) GROUP BY segment ORDER BY segment;
-- Join on a key that is mostly NULL
SELECT count(*), sum(score) FROM events JOIN raw_accounts ON rare = customer_id;
-- Join to a small table
SELECT count(*), sum(amount) FROM raw_txns JOIN (SELECT DISTINCT opened FROM raw_accounts) d ON txn_date = opened + 300;
-- NOT IN
SELECT count(*) FROM raw_txns WHERE account_id NOT IN (SELECT account_id FROM raw_accounts WHERE segment = 'sme');
-- Cross join
SELECT count(*) FROM raw_accounts a CROSS JOIN (SELECT amount FROM raw_txns WHERE txn_id < 50) t WHERE a.balance > t.amount;
-- Range join
SELECT count(*) FROM raw_accounts a JOIN (SELECT txn_id * 100 AS low, txn_id * 100 + 99 AS high FROM raw_txns WHERE txn_id < 200) r ON a.customer_id BETWEEN low AND high;
-- Join on either of two keys
SELECT count(*) FROM (SELECT * FROM raw_accounts WHERE customer_id < 100000) a JOIN (SELECT * FROM raw_accounts WHERE customer_id < 3000) b ON a.customer_id = b.customer_id OR a.account_id = b.account_id;
-- Band join
SELECT count(*) FROM (SELECT score FROM events WHERE id < 100000) a JOIN (SELECT score FROM events WHERE id % 200 = 0) b ON a.score BETWEEN b.score - 1 AND b.score + 1;

-- Group by the key [layout]
SELECT max(n), max(total) FROM (SELECT count(*) AS n, sum(amount) AS total FROM txns GROUP BY account_id) g;
-- Group by the key and a date [layout]
SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM txns GROUP BY account_id, txn_date) g;
-- Group by two long text keys [layout]
SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM visits GROUP BY site, url) g;
-- Group by the key after 20 appends [layout]
SELECT max(total) FROM (SELECT sum(amount) AS total FROM appended GROUP BY account_id) g;
-- Count of distinct keys [layout]
SELECT count(DISTINCT account_id) FROM txns;
-- Group into a few
SELECT branch, status, count(*), sum(amount), min(txn_date) FROM raw_txns GROUP BY branch, status ORDER BY branch, status;
-- Group into many
SELECT count(*), max(total) FROM (SELECT sum(amount) AS total FROM raw_txns GROUP BY account_id) g;
-- Group by a unique key
SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM raw_txns GROUP BY txn_id) g;
-- Group by long text
SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM events GROUP BY url) g;
-- Group by a key that is mostly NULL
SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM events GROUP BY rare) g;
-- Group by an expression
SELECT extract(month FROM txn_date) AS m, count(*), max(amount) FROM raw_txns GROUP BY 1 ORDER BY 1;
-- Rollup
SELECT count(*), max(total) FROM (SELECT sum(amount) AS total FROM raw_txns GROUP BY ROLLUP (branch, product_type, status)) g;
-- Cube
SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM raw_txns GROUP BY CUBE (branch, status, txn_date)) g;
-- Group by a struct
SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM events GROUP BY device) g;
-- Count of distinct values
SELECT count(DISTINCT amount) FROM raw_txns;
-- Two counts of distinct values
SELECT count(DISTINCT account_id), count(DISTINCT txn_date) FROM raw_txns;
-- Count of distinct values by group
SELECT branch, count(DISTINCT account_id), sum(amount) FROM raw_txns GROUP BY branch ORDER BY branch;
-- Distinct rows
SELECT count(*) FROM (SELECT DISTINCT branch, product_type, status, txn_date FROM raw_txns) d;
-- Median by group
SELECT site, median(score) FROM events GROUP BY site ORDER BY site LIMIT 5;
-- Median
SELECT median(score) FROM events;
-- Standard deviation by group
SELECT site, stddev(score), avg(score) FROM events GROUP BY site ORDER BY site LIMIT 5;
-- Extremes of text
SELECT min(url), max(url), max(agent) FROM events WHERE score > 1;
-- Extremes of text by group
SELECT count(*), max(first_url) FROM (SELECT min(url) AS first_url FROM events GROUP BY site) g;
-- Filtered counts
SELECT count(*) FILTER (WHERE status = 'held'), sum(CASE WHEN amount > 100 THEN 1 ELSE 0 END), sum(CASE WHEN branch = 'Delhi' THEN amount END) FROM raw_txns;

-- Latest row of each key [layout]
SELECT count(*), sum(amount) FROM (SELECT amount, row_number() OVER (PARTITION BY account_id ORDER BY txn_date DESC, txn_id) AS r FROM txns) w WHERE r = 1;
-- Running total of each key [layout]
SELECT max(running) FROM (SELECT sum(amount) OVER (PARTITION BY account_id ORDER BY txn_id) AS running FROM txns) w;
-- Previous row of each key [layout]
SELECT count(*) FROM (SELECT amount, lag(amount) OVER (PARTITION BY account_id ORDER BY txn_id) AS previous FROM txns) w WHERE amount > previous;
-- Share of each key's total [layout]
SELECT count(*) FROM (SELECT amount, sum(amount) OVER (PARTITION BY account_id) AS total FROM txns) w WHERE amount * 2 > total;
-- Top three of each group
SELECT count(*), sum(amount) FROM (SELECT amount, rank() OVER (PARTITION BY branch ORDER BY amount DESC) AS r FROM raw_txns) w WHERE r <= 3;
-- Share of each group's total
SELECT count(*) FROM (SELECT amount, sum(amount) OVER (PARTITION BY branch) AS total FROM raw_txns) w WHERE amount * 10000 > total;
-- Share of the grand total
SELECT count(*) FROM (SELECT amount, sum(amount) OVER () AS total FROM raw_txns) w WHERE amount * 1000000 > total;
-- Moving maximum
SELECT sum(m) FROM (SELECT max(score) OVER (PARTITION BY site ORDER BY id ROWS BETWEEN 20 PRECEDING AND CURRENT ROW) AS m FROM events) w;
-- Rank of all rows
SELECT max(r) FROM (SELECT rank() OVER (ORDER BY score) AS r FROM events) w;

-- Top ten by a number
SELECT txn_id, amount FROM raw_txns ORDER BY amount DESC, txn_id LIMIT 10;
-- Top ten whole rows
SELECT * FROM raw_txns ORDER BY amount DESC, txn_id LIMIT 10;
-- Top ten of sorted input
SELECT * FROM raw_txns ORDER BY txn_id DESC LIMIT 10;
-- Top ten by text
SELECT url, id FROM events ORDER BY url, id LIMIT 10;
-- Sort by numbers
SELECT txn_id FROM raw_txns ORDER BY amount, txn_id LIMIT 1 OFFSET :half;
-- Sort by long text
SELECT id FROM events ORDER BY url, id LIMIT 1 OFFSET :quarter;
-- Offset with no order
SELECT count(txn_id) FROM (SELECT txn_id FROM raw_txns LIMIT 5 OFFSET :half) o;

-- Key lookup [layout]
SELECT txn_id, amount FROM txns WHERE account_id = :account ORDER BY txn_id;
-- Key lookup after 20 appends [layout]
SELECT txn_id, amount FROM appended WHERE account_id = :account ORDER BY txn_id;
-- One partition [layout]
SELECT count(*), sum(amount) FROM by_branch WHERE branch = 'Delhi';
-- Lookup with no layout
SELECT txn_id, amount FROM raw_txns WHERE account_id = :account ORDER BY txn_id;
-- Range of sorted input
SELECT count(*), sum(amount) FROM raw_txns WHERE txn_id BETWEEN :quarter AND :quarter + 5000;
-- Count of rows
SELECT count(*) FROM raw_txns;
-- Count of rows in 48 x 128 small files
SELECT count(*) FROM by_branch;
-- Least and greatest
SELECT min(txn_id), max(txn_id), min(txn_date), max(amount) FROM raw_txns;

-- Substring search
SELECT count(*) FROM events WHERE url LIKE '%77/item%';
-- Pattern with wildcards
SELECT count(*) FROM events WHERE url LIKE '%-7_/item/%1_';
-- Digest
SELECT max(md5(holder)) FROM raw_accounts;
-- Regular expression
SELECT sum(length(regexp_replace(url, '[0-9]+$', ''))) FROM events;
-- Text functions
SELECT max(upper(substr(url, 9, 20))), sum(length(replace(url, '/', '--'))), max(concat(site, ':', agent)) FROM events;
-- Casts to and from text
SELECT sum(length(CAST(score AS STRING))) > 0, sum(CAST(CAST(id AS STRING) AS BIGINT)) FROM events;
-- Decimal arithmetic
SELECT sum(amount * 1.18 + 2), max(amount * amount) FROM raw_txns;
-- Decimal division
SELECT count(*) FROM raw_txns WHERE amount / 7 > 1000.5;
-- Decimal rounding
SELECT sum(round(amount, 1)), sum(floor(amount)) FROM raw_txns;
-- Floating-point functions
SELECT sum(sqrt(score) + ln(score + 1) * round(score, 1)) > 0 FROM events;
-- Timestamps
SELECT count(DISTINCT date_trunc('day', seen)), max(extract(hour FROM seen)) FROM events;
-- Long IN list
SELECT count(*) FROM raw_txns WHERE txn_id % 1000 IN (3, 17, 29, 101, 211, 307, 401, 503, 601, 701, 809, 907, 911, 919, 929, 937);
-- Field of a struct
SELECT device.kind, count(*) FROM events GROUP BY 1 ORDER BY 1;
-- Union
SELECT count(*) FROM (SELECT account_id FROM raw_txns UNION SELECT account_id FROM raw_accounts) u;
-- Except [layout]
SELECT count(*) FROM (SELECT account_id FROM accounts EXCEPT SELECT account_id FROM txns WHERE status = 'held') e;
-- A named query used twice
WITH totals AS (SELECT customer_id, sum(amount) AS total FROM raw_txns JOIN raw_accounts USING (account_id) GROUP BY customer_id) SELECT count(*) FROM totals WHERE total > (SELECT avg(total) FROM totals);
