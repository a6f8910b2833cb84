"""A client of the Redis charm. It finds the primary in the relation, and the password in a granted secret."""

import ops
import redis


class ClientCharm(ops.CharmBase):
    def __init__(self, framework: ops.Framework):
        super().__init__(framework)
        framework.observe(self.on.collect_unit_status, self.on_collect_status)
        framework.observe(self.on.secret_changed, self.on_secret_changed)
        framework.observe(self.on["put"].action, self.on_put)
        framework.observe(self.on["get"].action, self.on_get)

    def on_collect_status(self, event: ops.CollectStatusEvent):
        settings = self.settings()
        if settings:
            event.add_status(ops.ActiveStatus(f"using {settings['host']}"))
        elif self.model.get_relation("redis"):
            event.add_status(ops.WaitingStatus("waiting for Redis"))
        else:
            event.add_status(ops.BlockedStatus("needs a relation to Redis"))

    def on_secret_changed(self, event: ops.SecretChangedEvent):
        event.secret.get_content(refresh=True)

    def on_put(self, event: ops.ActionEvent):
        if server := self.connect(event):
            server.set(event.params["key"], event.params["value"])
            wanted = event.params["replicas"]
            if server.wait(wanted, 60_000) < wanted:
                event.fail(f"fewer than {wanted} replicas have the key")

    def on_get(self, event: ops.ActionEvent):
        if server := self.connect(event):
            value = server.get(event.params["key"])
            if value is None:
                event.fail("there is no such key")
            else:
                event.set_results({"value": value})

    def connect(self, event: ops.ActionEvent) -> redis.Redis | None:
        settings = self.settings()
        if not settings:
            event.fail("Redis is not related, or has not answered yet")
            return None
        return redis.Redis(**settings, decode_responses=True, socket_connect_timeout=10)

    def settings(self) -> dict | None:
        relation = self.model.get_relation("redis")
        data = relation.data[relation.app] if relation and relation.active else {}
        if "secret" not in data:
            return None
        try:
            password = self.model.get_secret(id=data["secret"]).get_content()["password"]
        except ops.ModelError:
            # The grant ends before the last hooks of the relation do.
            return None
        return {"host": data["host"], "port": int(data["port"]), "password": password}


if __name__ == "__main__":
    ops.main(ClientCharm)
