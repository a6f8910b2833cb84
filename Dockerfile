# The Hookline image: the operator, the agent with its Node, Pebble, and the command.
#
# NODE_IMAGE is a Debian with Node 24, npm and CA certificates. GO_IMAGE needs Go.
# RUNTIME_IMAGE needs glibc 2.28 or later, libstdc++, a shell and coreutils.
ARG NODE_IMAGE=docker.io/library/node:24.16.0-bookworm
ARG GO_IMAGE=docker.io/library/golang:1.26-bookworm
ARG RUNTIME_IMAGE=docker.io/library/debian:bookworm-slim

FROM ${GO_IMAGE} AS pebble
ARG PEBBLE_VERSION=1.28.0
RUN GOBIN=/out CGO_ENABLED=0 go install -trimpath -ldflags='-s -w' github.com/canonical/pebble/cmd/pebble@v${PEBBLE_VERSION}

FROM ${NODE_IMAGE} AS build
RUN apt-get update && apt-get install --yes --no-install-recommends binutils musl-tools
WORKDIR /src
COPY image/collect-node.sh image/
RUN image/collect-node.sh "$(command -v node)" /out/node
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.ts dist && image/collect-hookline.sh dist /out/hookline

FROM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title=Hookline \
      org.opencontainers.image.licenses="Apache-2.0 AND GPL-3.0-only AND MIT"
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/share/doc/musl/copyright /usr/share/doc/musl/
COPY --from=build /out/node/ /
COPY --from=pebble /out/pebble /opt/hookline/bin/pebble
COPY --from=build /out/hookline/ /
USER 65532:65532
# That user has no account. runc then sets HOME, but crun does not, and Node fails to look it up.
ENV HOME=/
# Left to itself, glibc keeps spare memory for each thread, and the room that a databag or a crowd's handshakes took.
ENV GLIBC_TUNABLES=glibc.malloc.arena_max=1:glibc.malloc.mmap_threshold=16384
# And V8 lets the heap grow to several times what is in use.
ENTRYPOINT ["/opt/hookline/node/bin/node", "--max-semi-space-size=8", "--heap-growing-percent=10", "/opt/hookline/operator.mjs"]
