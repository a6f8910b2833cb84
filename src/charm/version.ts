/** The Juju that Hookline behaves as. Charms switch features on by it, through `JUJU_VERSION` and `assumes`. */
export const jujuVersion = '3.6.11';
