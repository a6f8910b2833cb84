import json
import logging
import pathlib
import time

import ops

logger = logging.getLogger(__name__)


class Db(ops.CharmBase):
    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        framework.observe(self.on.config_changed, self._configure)
        framework.observe(self.on['db'].relation_created, self._serve)
        framework.observe(self.on['echo'].action, self._echo)

    def _configure(self, _: ops.ConfigChangedEvent) -> None:
        if self.config['fail']:
            raise RuntimeError('told to fail')
        time.sleep(int(self.config['busy']))
        logger.debug('quietly greeting with %s', self.config['greeting'])
        logger.warning('greeting with %s', self.config['greeting'])
        self.unit.set_ports(int(self.config['port']))
        self.unit.set_workload_version('16.4')
        self.unit.status = ops.ActiveStatus(str(self.config['greeting']))

    def _serve(self, event: ops.RelationCreatedEvent) -> None:
        event.relation.data[self.unit]['role'] = 'primary' if self.unit.is_leader() else 'replica'
        if self.unit.is_leader():
            event.relation.data[self.app]['uri'] = f'sql://{self.app.name}.{self.model.name}'

    def _echo(self, event: ops.ActionEvent) -> None:
        event.log('echoing')
        print('to stdout')
        while 'hold' in event.params and not pathlib.Path(event.params['hold']).exists():
            time.sleep(0.1)
        if event.params.get('crash'):
            raise RuntimeError('told to crash')
        event.set_results({'params': json.dumps(event.params), 'from': {'unit': self.unit.name}})
        if 'fail' in event.params:
            event.fail(event.params['fail'])


if __name__ == '__main__':
    ops.main(Db)
