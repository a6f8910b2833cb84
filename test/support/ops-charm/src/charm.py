"""Serves a page through Pebble, trades a secret over a relation, and reports what it saw."""

import datetime
import json

import ops

LAYER = {
    "services": {"httpd": {"override": "replace", "command": "httpd -f -p 8080 -h /srv", "startup": "enabled"}},
    "checks": {
        "page": {
            "override": "replace",
            "period": "1s",
            "timeout": "900ms",
            "threshold": 5,
            "exec": {"command": "test -e /srv/index.html"},
        },
    },
}


class Probe(ops.CharmBase):
    stored = ops.StoredState()

    def __init__(self, framework):
        super().__init__(framework)
        self.stored.set_default(seen=[], deferred=False)
        self.web = self.unit.get_container("web")
        framework.observe(self.on.install, self.on_install)
        framework.observe(self.on.config_changed, self.serve)
        framework.observe(self.on.web_pebble_ready, self.serve)
        framework.observe(self.on.web_pebble_custom_notice, self.on_notice)
        framework.observe(self.on.web_pebble_check_failed, self.on_check)
        framework.observe(self.on.web_pebble_check_recovered, self.on_check)
        framework.observe(self.on.data_storage_attached, self.on_storage)
        framework.observe(self.on.offer_relation_created, self.on_offer_created)
        framework.observe(self.on.need_relation_changed, self.on_need_changed)
        framework.observe(self.on.need_relation_broken, self.on_need_broken)
        framework.observe(self.on.report_action, self.on_report)

    def on_install(self, event):
        if self.stored.deferred:
            self.stored.seen.append("install, deferred once")
        else:
            self.stored.deferred = True
            event.defer()

    def serve(self, _):
        if not self.web.can_connect():
            self.unit.status = ops.WaitingStatus("waiting for Pebble")
            return
        self.web.push("/srv/index.html", self.config["greeting"])
        self.web.add_layer("web", LAYER, combine=True)
        self.web.replan()
        self.unit.set_ports(8080)
        self.unit.status = self.app.status = ops.ActiveStatus(self.config["greeting"])

    def on_notice(self, event):
        self.stored.seen.append(f"notice {event.notice.key} {event.notice.last_data['file']}")

    def on_check(self, event):
        self.stored.seen.append(f"{event.handle.kind} {event.info.name}")
        self.serve(event)

    def on_storage(self, event):
        self.stored.seen.append(f"storage at {event.storage.location}")

    def on_offer_created(self, event):
        secret = self.app.add_secret({"password": f"from {self.app.name}\né"}, expire=datetime.timedelta(days=1))
        secret.grant(event.relation)
        event.relation.data[self.app]["secret"] = secret.id

    def on_need_changed(self, event):
        if "secret" in event.relation.data[event.app]:
            self.model.get_secret(id=event.relation.data[event.app]["secret"], label="theirs")

    def on_need_broken(self, event):
        self.stored.seen.append(f"broken with {event.app.name}, active: {event.relation.active}")

    def password(self, **lookup):
        try:
            return self.model.get_secret(**lookup).get_content()["password"]
        except ops.ModelError as error:
            return str(error).strip()

    def on_report(self, event):
        event.log("reporting")
        if event.params["fail"]:
            event.fail("as asked")
            return
        report = {
            "ops": ops.__version__,
            "seen": list(self.stored.seen),
            "ratio": self.config["ratio"],
            "admin": self.password(id=self.config["admin"]),
            "theirs": self.password(label="theirs"),
            "planned": self.app.planned_units(),
            "address": str(self.model.get_binding("peers").network.bind_address),
            "ports": [port.port for port in self.unit.opened_ports()],
            "image": self.model.resources.fetch("web-image").read_text(),
            "exec": self.web.exec(["cat"], stdin="through Pebble").wait_output()[0],
            "shared": (self.model.storages["data"][0].location / "index.html").read_text(),
        }
        event.set_results({"report": json.dumps(report)})


if __name__ == "__main__":
    ops.main(Probe)
