create table product (
  id bigint primary key,
  stock int not null,
  -- Only the stage `version` uses this column.
  version bigint not null default 0
);

create table orders (
  id bigint primary key,
  user_id bigint not null,
  -- Only the stage `unique-index` fills this column. A unique key allows any number of
  -- NULLs, so it does not protect the other stages.
  unique_user_id bigint null,
  key orders_by_user (user_id),
  unique key one_order_per_user (unique_user_id)
);

insert into product (id, stock) values (1, 0);
