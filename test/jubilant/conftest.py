import json
import os
from collections.abc import Iterator

import jubilant
import pytest

from support import STORE_IMAGE, Charm, settle


@pytest.fixture(scope='session')
def charm() -> Charm:
    """Gives the path of a packed charm. scripts/jubilant/inputs.ts lists them."""
    return json.loads(os.environ['TEST_CHARMS']).__getitem__


@pytest.fixture(scope='session')
def juju(charm: Charm, tmp_path_factory: pytest.TempPathFactory) -> Iterator[jubilant.Juju]:
    """The shared model: `db` and `web`, related, with one unit each. A test leaves it as it found it."""
    page = tmp_path_factory.mktemp('resources') / 'page.html'
    page.write_text('local page')
    with jubilant.temp_model() as juju:
        juju.deploy(charm('db'), resources=STORE_IMAGE, storage={'data': '20M'})
        juju.deploy(charm('web'), resources={'page': str(page)})
        juju.integrate('db', 'web')
        settle(juju)
        yield juju
