CREATE TABLE digit (d INT PRIMARY KEY);
INSERT INTO digit VALUES (0),(1),(2),(3),(4),(5),(6),(7),(8),(9);
CREATE TABLE seq (n INT PRIMARY KEY);
INSERT INTO seq SELECT 1 + a.d + 10*b.d + 100*c.d + 1000*e.d + 10000*f.d AS n
FROM digit a, digit b, digit c, digit e, digit f ORDER BY n;

CREATE TABLE patient (
  id BIGINT NOT NULL PRIMARY KEY, last_name VARCHAR(80) NOT NULL, first_name VARCHAR(80) NOT NULL, email VARCHAR(120) NOT NULL,
  phone VARCHAR(20), birth_date DATE NOT NULL, address VARCHAR(255) NOT NULL);
INSERT INTO patient SELECT n, CONCAT('N', LEFT(MD5(n), 7)), CONCAT('F', n % 900), CONCAT('Patient', n, '@example.org'),
  IF(n % 9, 5550000 + n, NULL), '1940-01-01' + INTERVAL CRC32(n) % 29000 DAY, REPEAT('Street ', 12) FROM seq WHERE n <= 30000;

CREATE TABLE doctor (id BIGINT NOT NULL PRIMARY KEY, name VARCHAR(80) NOT NULL, specialty VARCHAR(40) NOT NULL);
INSERT INTO doctor SELECT n, CONCAT('Doctor ', n), CONCAT('Specialty ', n % 8) FROM seq WHERE n <= 30;

CREATE TABLE visit (
  id BIGINT NOT NULL PRIMARY KEY, patient_id BIGINT NOT NULL, doctor_id BIGINT NOT NULL, referrer_id BIGINT,
  status VARCHAR(16) NOT NULL, starts_at DATETIME(6) NOT NULL, notes VARCHAR(400) NOT NULL,
  KEY fk_visit_patient (patient_id), KEY fk_visit_doctor (doctor_id), KEY fk_visit_referrer (referrer_id), KEY ix_visit_starts (starts_at));
INSERT INTO visit SELECT n, 1 + CRC32(MD5(n)) % 29000, 1 + CRC32(SHA1(n)) % 30, IF(n % 3, NULL, 1 + CRC32(MD5(-n)) % 30),
  CASE WHEN n > 99000 THEN 'BOOKED' WHEN n % 14 = 0 THEN 'CANCELLED' ELSE 'DONE' END,
  '2024-01-01' + INTERVAL n * 600 + CRC32(n) % 5000 SECOND, REPEAT('Seen, and doing well. ', 10) FROM seq;

CREATE TABLE invoice (
  id BIGINT NOT NULL PRIMARY KEY, visit_id BIGINT NOT NULL, reference VARCHAR(20) NOT NULL, amount DECIMAL(10,2) NOT NULL,
  paid BIT(1) NOT NULL, issued_on DATE NOT NULL, KEY fk_invoice_visit (visit_id));
INSERT INTO invoice SELECT id, id, CONCAT('INV-', id), 20 + id % 300, id % 97 <> 0, DATE(starts_at) FROM visit WHERE status = 'DONE';

DROP TABLE seq, digit;
