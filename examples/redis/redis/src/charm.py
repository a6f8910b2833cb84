"""Redis with one primary, which the leader picks and names in the peer databag."""

import secrets

import ops

from server import PORT, Server


def new_password() -> dict[str, str]:
    return {"password": secrets.token_hex(16)}


class RedisCharm(ops.CharmBase):
    def __init__(self, framework: ops.Framework):
        super().__init__(framework)
        self.peers = self.model.get_relation("replicas")
        self.container = self.unit.get_container("redis")
        for event in (
            self.on.leader_elected,
            self.on.start,
            self.on.update_status,
            self.on.secret_changed,
            self.on["redis"].pebble_ready,
            self.on["redis"].relation_created,
            self.on["replicas"].relation_changed,
            self.on["replicas"].relation_departed,
        ):
            framework.observe(event, self.reconcile)
        framework.observe(self.on.stop, self.on_stop)
        framework.observe(self.on.secret_rotate, self.rotate_password)
        framework.observe(self.on.secret_remove, self.on_secret_remove)
        framework.observe(self.on["rotate-password"].action, self.on_rotate_action)

    def reconcile(self, _: ops.EventBase):
        """Brings this unit in line with the peer databag, whichever event came."""
        if self.unit.is_leader():
            self.create_passwords()
        if not (self.peers and self.secret("admin") and self.container.can_connect()):
            self.unit.status = ops.WaitingStatus("waiting for Pebble and the passwords")
            return
        if self.unit.is_leader():
            self.peers.data[self.app].setdefault("primary", self.unit.name)
            self.fail_over_if_needed()
            self.publish()
        primary = self.peers.data[self.app].get("primary")
        if not primary:
            self.unit.status = ops.WaitingStatus("waiting for a primary")
            return

        is_primary = primary == self.unit.name
        server = self.server()
        server.run(self.password("client"), None if is_primary else self.host(primary))
        self.peers.data[self.unit]["serving"] = "yes"
        self.unit.set_ports(PORT)
        self.unit.set_workload_version(server.info("localhost").get("redis_version", ""))
        self.unit.status = ops.ActiveStatus("primary" if is_primary else f"replica of {primary}")

    def on_stop(self, _: ops.StopEvent):
        """The pod is going. The change to its databag wakes the leader, unless it leads itself."""
        if not self.peers:
            return
        self.peers.data[self.unit]["serving"] = "no"
        if self.unit.is_leader() and self.peers.data[self.app].get("primary") == self.unit.name:
            # This unit's Pebble is going too, so it cannot ask who is furthest ahead.
            successors = self.serving_units()
            if successors:
                self.peers.data[self.app]["primary"] = successors[0]
                self.publish()

    def fail_over_if_needed(self):
        primary = self.peers.data[self.app]["primary"]
        if primary == self.unit.name:
            return
        server, serving = self.server(), self.serving_units()
        if primary in serving and server.info(self.host(primary)):
            return
        offsets = {
            name: int(server.info(self.host(name)).get("slave_repl_offset", 0))
            for name in serving
            if name != primary
        }
        # A replica that has never synchronised has nothing to offer.
        if any(offset > 1 for offset in offsets.values()):
            self.peers.data[self.app]["primary"] = max(offsets, key=offsets.get)

    def publish(self):
        secret = self.secret("client")
        for relation in self.model.relations["redis"]:
            secret.grant(relation)
            relation.data[self.app].update(
                host=self.host(self.peers.data[self.app]["primary"]),
                port=str(PORT),
                secret=secret.get_info().id,
            )

    def create_passwords(self):
        if not self.secret("admin"):
            self.app.add_secret(new_password(), label="admin")
            self.app.add_secret(new_password(), label="client", rotate=ops.SecretRotate.MONTHLY)

    def rotate_password(self, _: ops.EventBase):
        self.secret("client").set_content(new_password())

    def on_rotate_action(self, event: ops.ActionEvent):
        if self.unit.is_leader():
            self.rotate_password(event)
        else:
            event.fail(f"run this on {self.app.name}/leader")

    def on_secret_remove(self, event: ops.SecretRemoveEvent):
        event.remove_revision()

    def serving_units(self) -> list[str]:
        units = {self.unit, *self.peers.units}
        return sorted(unit.name for unit in units if self.peers.data[unit].get("serving") == "yes")

    def host(self, unit: str) -> str:
        return f"{unit.replace('/', '-')}.{self.app.name}-endpoints.{self.model.name}.svc"

    def server(self) -> Server:
        return Server(self.container, self.password("admin"))

    def secret(self, label: str) -> ops.Secret | None:
        try:
            return self.model.get_secret(label=label)
        except ops.SecretNotFoundError:
            return None

    def password(self, label: str) -> str:
        return self.secret(label).get_content(refresh=True)["password"]


if __name__ == "__main__":
    ops.main(RedisCharm)
