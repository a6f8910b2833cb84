# Serves the posts that it gets from the back end. One dispatch script handles every hook.
apiVersion: hookline.dev/v1alpha1
kind: Application
metadata:
  name: web
  namespace: blog
spec:
  scale: 2
  config:
    title: My blog
  charm:
    files:
      metadata.yaml: |
        name: web
        summary: Serves a blog
        description: Renders the posts of a related back end, and serves them on port 8080.
        requires:
          posts: {interface: blog-posts, limit: 1}
        peers:
          cluster: {interface: blog-peers}
      config.yaml: |
        options:
          title: {type: string, default: Blog, description: The page's heading.}
      dispatch: |
        #!/bin/bash
        set -euo pipefail
        case $JUJU_HOOK_NAME in install | stop | remove) exit 0 ;; esac

        posts=
        for relation in $(relation-ids posts); do
          posts=$(relation-get -r "$relation" --app posts "$(relation-list -r "$relation" --app)")
        done

        escaped() { sed 's/&/\&amp;/g; s/</\&lt;/g' <<<"$1"; }
        mkdir -p site
        cat >site/index.html <<PAGE
        <!doctype html>
        <h1>$(escaped "$(config-get title)")</h1>
        $(escaped "$posts" | sed '/./s|.*|<p>&</p>|')
        <footer>Served by $JUJU_UNIT_NAME</footer>
        PAGE

        if ! curl -fso /dev/null http://localhost:8080/; then
          setsid python3 -m http.server --directory site 8080 &>/dev/null &
          curl -fso /dev/null --retry 20 --retry-delay 1 --retry-connrefused http://localhost:8080/
          juju-log "serving on port 8080"
        fi
        open-port 8080

        if [ -n "$posts" ]; then
          status-set active "serving $(grep -c . <<<"$posts") posts"
        else
          status-set waiting "waiting for posts from a back end"
        fi
