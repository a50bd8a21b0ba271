# The mesh that the load runs on.  books.py knows its limits.

entry_points:
  - {name: loop, target: looper}
  - {name: drip, target: opener}
  - {name: pay, target: bank}
  - {name: search, target: flaky}
  - {name: spend, target: treasury}
  - {name: mail, target: mailer}
  - {name: order, target: planner}
  - {name: wait, target: sleeper}

mesh:
  max_chain_events: 8
  backoff: {base: 10ms, max: 50ms}
  circuit_breaker: {failure_threshold: 1000, cooldown: 1s}

manager:
  coordination_rules: {max_retries: 2}
  escalation:
    targets: [{type: webhook, connection: oncall}]

agents:
  looper:
    can_call: [{agent: looper, condition: "again == true", max_traversals: 99}]
  opener: {can_call: [counter]}
  counter: {}
  bank: {}
  flaky: {idempotent: true}
  treasury:
    review: [{when: "amount > 100", pattern: pause, hold: 300ms}]
  mailer:
    review: [{when: "amount > 100", pattern: queue}]
  planner: {idempotent: true, can_call: [packer, biller]}
  packer: {idempotent: true, can_call: [shipper]}
  biller: {can_call: [shipper]}
  shipper: {wait_for: "packer AND biller"}
  sleeper: {}
