# Publishes the blog's posts to every related application. It has one file per hook.
apiVersion: hookline.dev/v1alpha1
kind: Application
metadata:
  name: backend
  namespace: blog
spec:
  config:
    posts: |
      Charms run here with no Juju controller
      This page came over a relation
  charm:
    files:
      metadata.yaml: |
        name: backend
        summary: Holds the posts of a blog
        description: Its leader publishes them in the application's databag.
        provides:
          posts: {interface: blog-posts}
      config.yaml: |
        options:
          posts: {type: string, default: "", description: One post a line.}
      hooks/config-changed: |
        #!/bin/sh
        set -e
        if [ "$(is-leader)" = True ]; then
          for relation in $(relation-ids posts); do
            relation-set -r "$relation" --app posts="$(config-get posts)"
          done
        fi
        status-set active
      hooks/leader-elected: &publish |
        #!/bin/sh
        exec hooks/config-changed
      hooks/posts-relation-created: *publish
      hooks/start: *publish
