"""The Redis server in the workload container, driven through Pebble."""

import time

import ops

PORT = 6379
CONFIG = "/data/redis.conf"

LAYER: ops.pebble.LayerDict = {
    "services": {
        "redis": {"override": "replace", "command": f"redis-server {CONFIG}", "startup": "enabled"},
    },
    "checks": {
        "listening": {"override": "replace", "level": "ready", "tcp": {"port": PORT}},
    },
}


class Server:
    def __init__(self, container: ops.Container, admin_password: str):
        self.container = container
        self.admin_password = admin_password

    def run(self, client_password: str, primary: str | None):
        """Starts Redis, or changes the running one with no restart. It is a replica of `primary`, if given."""
        client_rules = f"on resetpass >{client_password} ~* &* +@all -@admin"
        settings = [
            "dir /data",
            "appendonly yes",
            "repl-diskless-sync-delay 0",
            f"user default {client_rules}",
            f"user admin on >{self.admin_password} ~* &* +@all",
            "masteruser admin",
            f"masterauth {self.admin_password}",
            f"replicaof {primary} {PORT}" if primary else "",
        ]
        config = "\n".join(settings)
        if self.container.get_services() and self.container.pull(CONFIG).read() == config:
            self.container.replan()
            return
        self.container.push(CONFIG, config, permissions=0o600)
        self.container.add_layer("redis", LAYER, combine=True)
        self.container.replan()
        while self.info("localhost").get("loading") == "1":
            time.sleep(0.1)
        role = f"{primary} {PORT}" if primary else "NO ONE"
        self.send("localhost", f"ACL SETUSER default {client_rules}\nREPLICAOF {role}")

    def info(self, host: str) -> dict[str, str]:
        """What a server says of itself. Empty if it does not answer."""
        try:
            lines = self.send(host, "INFO").splitlines()
        except (ops.pebble.ExecError, ops.pebble.ChangeError):
            return {}
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def send(self, host: str, commands: str) -> str:
        output, _ = self.container.exec(
            ["redis-cli", "-h", host, "--user", "admin"],
            environment={"REDISCLI_AUTH": self.admin_password},
            stdin=commands,
            timeout=5,
        ).wait_output()
        return output
