name: db
summary: Plays a database
description: Publishes its address, and counts its migrations.
provides:
  db: {interface: shop-db}
