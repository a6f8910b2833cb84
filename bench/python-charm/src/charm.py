"""Asks a related application for a certificate, or signs one for it."""

import datetime

import ops
import pydantic
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from lightkube.models.core_v1 import ResourceRequirements
from lightkube.resources.apps_v1 import StatefulSet


class Request(pydantic.BaseModel):
    name: str
    days: int = 30


def sign(request: Request) -> str:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, request.name)])
    now = datetime.datetime.now(datetime.UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + datetime.timedelta(request.days))
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


class Signing(ops.CharmBase):
    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        framework.observe(self.on.issuer_relation_joined, self._ask)
        framework.observe(self.on.signer_relation_changed, self._answer)
        framework.observe(self.on.collect_unit_status, self._report)

    def _ask(self, event: ops.RelationJoinedEvent) -> None:
        event.relation.data[self.unit]['request'] = Request(name=self.app.name).model_dump_json()

    def _answer(self, event: ops.RelationChangedEvent) -> None:
        if event.unit and (request := event.relation.data[event.unit].get('request')):
            event.relation.data[self.unit]['certificate'] = sign(Request.model_validate_json(request))

    def _report(self, event: ops.CollectStatusEvent) -> None:
        issuer = self.model.get_relation('issuer')
        if issuer and not any('certificate' in issuer.data[unit] for unit in issuer.units):
            event.add_status(ops.WaitingStatus('for a certificate'))
        wanted = ResourceRequirements(requests={'memory': f'{self.config["round"]}Mi'})
        event.add_status(ops.ActiveStatus(f'{StatefulSet.__name__} {wanted.to_dict()}'))


if __name__ == '__main__':
    ops.main(Signing)
