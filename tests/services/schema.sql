CREATE TABLE product (id int PRIMARY KEY, stock int, version int);
CREATE TABLE orders (id varchar(32) PRIMARY KEY, user_id int, status varchar(16));
CREATE TABLE buyers (user_id int PRIMARY KEY);
CREATE TABLE wallet (user_id int PRIMARY KEY, balance int);
CREATE TABLE outbox (user_id int PRIMARY KEY, done int);
CREATE TABLE diary (words text);
INSERT INTO diary VALUES ('');
INSERT INTO product VALUES (1, 0, 0);
INSERT INTO wallet VALUES (1, 100), (2, 100);
