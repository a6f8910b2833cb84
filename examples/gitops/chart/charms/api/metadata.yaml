name: api
summary: Greets, once it has a database
description: Blocked until it is related to one.
requires:
  db: {interface: shop-db, limit: 1}
