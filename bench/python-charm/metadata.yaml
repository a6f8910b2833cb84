name: bench-python
summary: An ops charm with the libraries that public charms use
provides:
  signer:
    interface: signing
requires:
  issuer:
    interface: signing
    optional: true
peers:
  cluster:
    interface: cluster
