CREATE TABLE digit (d INT PRIMARY KEY);
INSERT INTO digit VALUES (0),(1),(2),(3),(4),(5),(6),(7),(8),(9);
CREATE TABLE seq (n INT PRIMARY KEY);
INSERT INTO seq SELECT 1 + a.d + 10*b.d + 100*c.d + 1000*e.d + 10000*f.d AS n
FROM digit a, digit b, digit c, digit e, digit f ORDER BY n;

CREATE TABLE users (
  id BIGINT UNSIGNED NOT NULL PRIMARY KEY, name VARCHAR(120) NOT NULL, email VARCHAR(120) NOT NULL, phone VARCHAR(20) NOT NULL,
  bio VARCHAR(255) NOT NULL, deleted_at TIMESTAMP NULL, UNIQUE KEY users_email_unique (email), KEY users_phone_index (phone));
INSERT INTO users SELECT n, CONCAT('Student ', n), CONCAT('s', n, '@example.org'), 5550000 + n, REPEAT('Learning. ', 12),
  IF(n % 50, NULL, '2025-06-01') FROM seq WHERE n <= 25000;

CREATE TABLE courses (
  id BIGINT UNSIGNED NOT NULL PRIMARY KEY, teacher_id BIGINT UNSIGNED NOT NULL, title VARCHAR(120) NOT NULL, summary VARCHAR(400) NOT NULL,
  published_at TIMESTAMP NULL, KEY courses_teacher_id_foreign (teacher_id));
INSERT INTO courses SELECT n, 1 + CRC32(MD5(n)) % 1500, CONCAT('Course ', n), REPEAT('What you will learn. ', 12),
  '2024-01-01' + INTERVAL n HOUR FROM seq WHERE n <= 12000;

-- The first courses have thousands of students.
CREATE TABLE enrolments (
  id BIGINT UNSIGNED NOT NULL PRIMARY KEY, user_id BIGINT UNSIGNED NOT NULL, course_id BIGINT UNSIGNED NOT NULL, progress TINYINT NOT NULL,
  created_at TIMESTAMP NULL, KEY enrolments_user_id_foreign (user_id), KEY enrolments_course_id_foreign (course_id));
INSERT INTO enrolments SELECT n, 1 + CRC32(MD5(n)) % 25000, IF(n % 3, 1 + CRC32(SHA1(n)) % 12000, 1 + CRC32(SHA1(n)) % 10), n % 101,
  '2024-06-01' + INTERVAL n * 400 SECOND FROM seq;

CREATE TABLE comments (
  id BIGINT UNSIGNED NOT NULL PRIMARY KEY, commentable_type VARCHAR(60) NOT NULL, commentable_id BIGINT UNSIGNED NOT NULL,
  user_id BIGINT UNSIGNED NOT NULL, body VARCHAR(400) NOT NULL, created_at TIMESTAMP NULL, deleted_at TIMESTAMP NULL,
  KEY comments_commentable_index (commentable_type, commentable_id), KEY comments_user_id_foreign (user_id));
INSERT INTO comments SELECT n, IF(n % 5, 'course', 'lesson'), IF(n % 2, 1 + CRC32(MD5(n)) % 12000, 1 + CRC32(MD5(n)) % 10),
  1 + CRC32(SHA1(n)) % 25000, REPEAT('Well explained. ', 12), '2024-06-01' + INTERVAL n * 500 + 7 SECOND, IF(n % 40, NULL, '2025-12-01')
FROM seq WHERE n <= 80000;

DROP TABLE seq, digit;
