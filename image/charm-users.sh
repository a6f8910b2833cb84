#!/bin/sh
# The accounts that a charm's `charm-user` chooses from: juju for non-root, sjuju for sudoer.
set -eu
groupadd --gid 170 juju
useradd --uid 170 --gid 170 --create-home --shell /bin/bash juju
groupadd --gid 171 sjuju
useradd --uid 171 --gid 171 --create-home --shell /bin/bash sjuju
echo 'sjuju ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/sjuju
chmod 0440 /etc/sudoers.d/sjuju
