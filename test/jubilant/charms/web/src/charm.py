import ops

VERSION = '@VERSION@'


class Web(ops.CharmBase):
    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        framework.observe(self.on.config_changed, self._configure)
        framework.observe(self.on.collect_unit_status, self._report)
        framework.observe(self.on['page'].action, self._page)
        framework.observe(self.on.secret_changed, self._follow)
        framework.observe(self.on['whoami'].action, self._whoami)

    def _configure(self, _: ops.ConfigChangedEvent) -> None:
        self.unit.set_workload_version(VERSION)

    def _report(self, event: ops.CollectStatusEvent) -> None:
        uris = [one.data[one.app].get('uri') for one in self.model.relations['db'] if one.active]
        if not uris:
            event.add_status(ops.BlockedStatus('needs a db'))
        elif None in uris:
            event.add_status(ops.WaitingStatus('waiting for a uri'))
        else:
            event.add_status(ops.ActiveStatus(f'using {uris[0]}'))

    def _page(self, event: ops.ActionEvent) -> None:
        event.set_results({'text': self.model.resources.fetch('page').read_text(), 'title': self.config['title']})

    def _follow(self, event: ops.SecretChangedEvent) -> None:
        if event.secret.id == self.config.get('login'):
            event.secret.get_content(refresh=True)

    def _whoami(self, event: ops.ActionEvent) -> None:
        event.set_results(self.model.get_secret(id=event.params['secret-id']).get_content())


if __name__ == '__main__':
    ops.main(Web)
