- metadata:
    name: model.m
    namespace: hookline-state
    labels:
      hookline.dev/state: ledger
      hookline.dev/model: m
  type: hookline.dev/ledger
  data:
    format: 1
    epoch: 7
    ledger.json:
      kind: model
      name: m
      uuid: uuid
      nextRelationId: 2
      relations:
        - id: 0
          interface: web-peers
          peer: true
          ends:
            - application: m.web.0
              endpoint: cluster
        - id: 1
          interface: sql
          object:
            name: web-db
            endpoints:
              - web
              - sql
          ends:
            - application: m.web.0
              endpoint: db
            - application: m.sql.0
              endpoint: db
- metadata:
    name: application.m.web.0
    namespace: hookline-state
    labels:
      hookline.dev/state: ledger
      hookline.dev/model: m
  type: hookline.dev/ledger
  data:
    format: 1
    epoch: 7
    ledger.json:
      kind: application
      model: m
      modelUuid: uuid
      name: web
      instance: "0"
      ticketKey: ""
      accepted:
        revision: r
        scale: 2
        config:
          title: Blog
        trust: None
        clusterRoles: []
        offers: {}
        storage: {}
        template:
          inputs: ""
          agentImage: ""
          pod: {}
      revisions:
        r:
          charm:
            name: charm
            endpoints:
              db:
                role: requires
                interface: sql
              cluster:
                role: peers
                interface: web-peers
            extraBindings: []
            containers: {}
            resources: {}
            storage: {}
            assumes: []
            options: {}
            actions: {}
            bases: []
          source: ""
          archive:
            stored:
              digest: 44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a
              bytes: 2
              text: "{}"
          resources: {}
      roster:
        "0":
          incarnation: 1
        "1":
          incarnation: 1
      storageIds: []
      term: 1
      bags:
        "1":
          version: 1
          value:
            digest: 84e5d6a3b5fac53400d859b7097a941685270e6182f5f8217c91169ada3433c6
            bytes: 15
            text: '{"ready":"yes"}'
      secrets:
        vvvvvvvvvvvvvvvvvvvv:
          owner: application
          latest: 1
          revisions:
            "1":
              content:
                digest: f260482025169ed349c353908a9137448807429670c4e5fb9cc4e8601d0e694e
                bytes: 19
                text: '{"password":"cA=="}'
          grants:
            - relation: 1
          label: db
          rotate: daily
          rotatesAt: 87400000
      actions: {}
      nextActionId: 1
      rolled: 1
      leader:
        unit: 0
        incarnation: 1
- metadata:
    name: application.m.sql.0
    namespace: hookline-state
    labels:
      hookline.dev/state: ledger
      hookline.dev/model: m
  type: hookline.dev/ledger
  data:
    format: 1
    epoch: 7
    ledger.json:
      kind: application
      model: m
      modelUuid: uuid
      name: sql
      instance: "0"
      ticketKey: ""
      accepted:
        revision: r
        scale: 1
        config: {}
        trust: None
        clusterRoles: []
        offers: {}
        storage:
          data:
            bytes: 1
        template:
          inputs: ""
          agentImage: ""
          pod: {}
      revisions:
        r:
          charm:
            name: charm
            endpoints:
              db:
                role: provides
                interface: sql
            extraBindings: []
            containers: {}
            resources: {}
            storage:
              data:
                location: /var/lib/juju/storage/data/0
            assumes: []
            options: {}
            actions: {}
            bases: []
          source: ""
          archive:
            stored:
              digest: 44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a
              bytes: 2
              text: "{}"
          resources: {}
      roster:
        "0":
          incarnation: 1
      storageIds:
        - data/0
      term: 1
      bags:
        "1":
          version: 1
          value:
            digest: 84e5d6a3b5fac53400d859b7097a941685270e6182f5f8217c91169ada3433c6
            bytes: 15
            text: '{"ready":"yes"}'
      secrets:
        ssssssssssssssssssss:
          owner: application
          latest: 1
          revisions:
            "1":
              content:
                digest: f260482025169ed349c353908a9137448807429670c4e5fb9cc4e8601d0e694e
                bytes: 19
                text: '{"password":"cA=="}'
          grants:
            - relation: 1
          label: db
          rotate: daily
          rotatesAt: 87400000
      actions: {}
      nextActionId: 1
      rolled: 1
      leader:
        unit: 0
        incarnation: 1
- metadata:
    name: unit.m.web.0.0
    namespace: hookline-state
    labels:
      hookline.dev/state: ledger
      hookline.dev/model: m
  type: hookline.dev/ledger
  data:
    format: 1
    epoch: 7
    ledger.json:
      kind: unit
      application: m.web.0
      number: 0
      incarnation: 1
      seq: 11
      told:
        workloads: []
        stores: []
        relations:
          "0":
            members:
              web/1:
                incarnation: 1
                version: 1
            created: true
          "1":
            members:
              sql/0:
                incarnation: 1
                version: 2
            created: true
            applicationVersion: 1
        installedAt: 1000000
        pod: pod0
        leaderTerm: 1
        leaderSettings:
          version: 0
          boot: boot1
        config: 63e4e3f6bd7acf01@10.0.0.1
        started: true
        startedBoot: boot1
      bags:
        "1":
          version: 2
          value:
            digest: d94586014b02f35b7e9044d228c14ca7461bd6b6b4941f79d612a584d6addb99
            bytes: 105
            text: '{"egress-subnets":"10.0.0.1/32","from":"web/0","ingress-address":"10.0.0.1","private-address":"10.0.0.1"}'
        cluster:
          version: 1
          value:
            digest: 4a2977af19bf1f3fdd7856fa69a7342399f50a25a6337123017063f99f81f59d
            bytes: 90
            text: '{"egress-subnets":"10.0.0.1/32","ingress-address":"10.0.0.1","private-address":"10.0.0.1"}'
      ports:
        80/tcp:
          - "*"
      status:
        state: unknown
        message: ""
        since: 1000000
      tracking: {}
      history:
        - hook: install
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: cluster-relation-created
          relation: 0
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: db-relation-created
          relation: 1
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: leader-elected
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: config-changed
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: start
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: db-relation-changed
          relation: 1
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: db-relation-joined
          relation: 1
          remoteUnit: sql/0
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: db-relation-changed
          relation: 1
          remoteUnit: sql/0
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: cluster-relation-joined
          relation: 0
          remoteUnit: web/1
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: cluster-relation-changed
          relation: 0
          remoteUnit: web/1
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
      state:
        digest: 6322036e05591e4b422f44b9cbf1b33fcbc505ea2bb0ef1184e180a42d98d6a0
        bytes: 17
        text: '{"started":"yes"}'
- metadata:
    name: unit.m.web.0.1
    namespace: hookline-state
    labels:
      hookline.dev/state: ledger
      hookline.dev/model: m
  type: hookline.dev/ledger
  data:
    format: 1
    epoch: 7
    ledger.json:
      kind: unit
      application: m.web.0
      number: 1
      incarnation: 1
      seq: 11
      told:
        workloads: []
        stores: []
        relations:
          "0":
            members:
              web/0:
                incarnation: 1
                version: 1
            created: true
          "1":
            members:
              sql/0:
                incarnation: 1
                version: 2
            created: true
            applicationVersion: 1
        installedAt: 1000000
        pod: pod2
        leaderSettings:
          version: 0
          boot: boot3
        config: 63e4e3f6bd7acf01@10.0.0.1
        started: true
        startedBoot: boot3
      bags:
        "1":
          version: 1
          value:
            digest: 4a2977af19bf1f3fdd7856fa69a7342399f50a25a6337123017063f99f81f59d
            bytes: 90
            text: '{"egress-subnets":"10.0.0.1/32","ingress-address":"10.0.0.1","private-address":"10.0.0.1"}'
        cluster:
          version: 1
          value:
            digest: 4a2977af19bf1f3fdd7856fa69a7342399f50a25a6337123017063f99f81f59d
            bytes: 90
            text: '{"egress-subnets":"10.0.0.1/32","ingress-address":"10.0.0.1","private-address":"10.0.0.1"}'
      ports:
        80/tcp:
          - "*"
      status:
        state: unknown
        message: ""
        since: 1000000
      tracking: {}
      history:
        - hook: install
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: cluster-relation-created
          relation: 0
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: db-relation-created
          relation: 1
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: leader-settings-changed
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: config-changed
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: start
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: db-relation-changed
          relation: 1
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: db-relation-joined
          relation: 1
          remoteUnit: sql/0
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: db-relation-changed
          relation: 1
          remoteUnit: sql/0
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: cluster-relation-joined
          relation: 0
          remoteUnit: web/0
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: cluster-relation-changed
          relation: 0
          remoteUnit: web/0
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
      state:
        digest: 6322036e05591e4b422f44b9cbf1b33fcbc505ea2bb0ef1184e180a42d98d6a0
        bytes: 17
        text: '{"started":"yes"}'
- metadata:
    name: unit.m.sql.0.0
    namespace: hookline-state
    labels:
      hookline.dev/state: ledger
      hookline.dev/model: m
  type: hookline.dev/ledger
  data:
    format: 1
    epoch: 7
    ledger.json:
      kind: unit
      application: m.sql.0
      number: 0
      incarnation: 1
      seq: 11
      told:
        workloads: []
        stores:
          - data
        relations:
          "1":
            members:
              web/0:
                incarnation: 1
                version: 2
              web/1:
                incarnation: 1
                version: 1
            created: true
            applicationVersion: 1
        installedAt: 1000000
        pod: pod4
        leaderTerm: 1
        leaderSettings:
          version: 0
          boot: boot5
        config: 63e4e3f6bd7acf01@10.0.0.1
        started: true
        startedBoot: boot5
      bags:
        "1":
          version: 2
          value:
            digest: f3f154d0eaf49ab78d7de548bd0e09a283c91ae0430fc0aa63acba83ca9da3fb
            bytes: 105
            text: '{"egress-subnets":"10.0.0.1/32","from":"sql/0","ingress-address":"10.0.0.1","private-address":"10.0.0.1"}'
      ports:
        80/tcp:
          - "*"
      status:
        state: unknown
        message: ""
        since: 1000000
      tracking: {}
      history:
        - hook: install
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: db-relation-created
          relation: 1
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: leader-elected
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: data-storage-attached
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: config-changed
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: start
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: db-relation-changed
          relation: 1
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: db-relation-joined
          relation: 1
          remoteUnit: web/0
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: db-relation-changed
          relation: 1
          remoteUnit: web/0
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: db-relation-joined
          relation: 1
          remoteUnit: web/1
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
        - hook: db-relation-changed
          relation: 1
          remoteUnit: web/1
          startedAt: 1970-01-01T00:16:40.000Z
          durationMs: 1
          outcome: succeeded
      state:
        digest: 6322036e05591e4b422f44b9cbf1b33fcbc505ea2bb0ef1184e180a42d98d6a0
        bytes: 17
        text: '{"started":"yes"}'
