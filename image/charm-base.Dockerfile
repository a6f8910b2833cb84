# A base image for charms: Ubuntu with what they expect, and the agent's Node, which pods then need not copy.
#
#   docker build -f image/charm-base.Dockerfile --build-arg HOOKLINE_IMAGE=... --build-arg UBUNTU_VERSION=22.04 .
#
# Name the result in the chart's charmBases.images and charmBases.holdingNode.
ARG HOOKLINE_IMAGE
ARG UBUNTU_VERSION=24.04
ARG BASE_IMAGE=docker.io/library/ubuntu:${UBUNTU_VERSION}

FROM ${HOOKLINE_IMAGE} AS hookline

FROM ${BASE_IMAGE}
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      ca-certificates curl netbase procps python3 python3-pip python3-yaml sudo \
 && rm -rf /var/lib/apt/lists/*
COPY image/charm-users.sh /tmp/
RUN /tmp/charm-users.sh && rm /tmp/charm-users.sh
COPY --from=hookline /opt/hookline/node /opt/hookline/node
