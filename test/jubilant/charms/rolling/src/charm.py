import dataclasses

import charm_refresh
import ops


@dataclasses.dataclass(eq=False)
class Rules(charm_refresh.CharmSpecificKubernetes):
    @staticmethod
    def run_pre_refresh_checks_after_1_unit_refreshed() -> None:
        pass

    @classmethod
    def is_compatible(cls, **versions: charm_refresh.CharmVersion | str) -> bool:
        return super().is_compatible(**versions)


class Rolling(ops.CharmBase):
    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        try:
            refresh = charm_refresh.Kubernetes(
                Rules(workload_name='Box', charm_name='rolling', oci_resource_name='image')
            )
        except (charm_refresh.PeerRelationNotReady, charm_refresh.UnitTearingDown):
            return
        if refresh.workload_allowed_to_start:
            refresh.next_unit_allowed_to_refresh = True
        self.unit.status = refresh.unit_status_higher_priority or ops.ActiveStatus('@VERSION@')
        if self.unit.is_leader():
            self.app.status = refresh.app_status_higher_priority or ops.ActiveStatus()


if __name__ == '__main__':
    ops.main(Rolling)
