-- The price and the time are here because drivers send such values in binary.
CREATE TABLE product (id int PRIMARY KEY, stock int);
CREATE TABLE orders (id varchar(36) PRIMARY KEY, user_id bigint, price float8, placed timestamp);
INSERT INTO product VALUES (1, 0);
