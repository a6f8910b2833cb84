greeting: Hello
# Further options for the api charm.
config: {}
scale: 1
# For Argo CD: runs the database's migrate action after each sync.
migrateAfterSync: false
