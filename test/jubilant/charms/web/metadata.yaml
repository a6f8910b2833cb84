name: web
summary: Requires a relation, and has a file resource. It is packed as two versions.
resources:
  page: {type: file, filename: page.html}
requires:
  db: {interface: sql}
