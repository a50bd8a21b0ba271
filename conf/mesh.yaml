# yaml-language-server: $schema=../docs/mesh.schema.json

# A newsroom of six agents that call each other, an editor, and a pressroom of
# six that only answer. "meshctl check mesh.yaml" checks a change, and a reload
# of nginx applies it.

name: newsroom

# The only agents that a call from outside may reach.
entry_points:
  - {name: article, target: writer}
  - {name: subscription, target: shop}
  # POST /mesh/v1/entry/edition has the gateway run the pressroom.
  - {name: edition, target: planner}

mesh:
  # Calls between agents in one session. The next one halts the session, and
  # tells the people below. The default is 50.
  max_chain_events: 12

  # After three failed calls in a row, an agent is left alone for the cooldown,
  # and then gets one probe. The defaults are 5 and 30s.
  circuit_breaker: {failure_threshold: 3, cooldown: 2s}

  # A call that never reached its agent, or got 429, is tried again after a
  # random wait, up to three times per agent and session. These are the
  # defaults. Other failures are retried only at an agent marked "idempotent".
  # A call that is given up is kept: see "meshctl dead-letters".
  max_retries: 3
  backoff: {base: 200ms, max: 10s}

  # How long an agent may take to begin its reply. There is no default.
  call_timeout: 5m

manager:
  # How long people have for an item of "meshctl inbox". A late P1 or P2 goes up
  # a tier, a late P1 also halts its session, and a late P3 is rejected. These
  # are the defaults.
  sla: {P1: 15m, P2: 4h, P3: 48h, tiers: 3}

  # Escalates a call that has not ended after this many seconds.
  #chain_completion_timeout: 1800

  # A run is "completed" if this percentage of its branches succeed. The model
  # may ask for two retries in a session, and is heeded when it is this sure.
  #coordination_rules:
  #  completion_threshold: 100
  #  reflection_budget: 2
  #  score_threshold: 0.7

  # Runs leave out a route that succeeds less often than this, and try it now
  # and then. "meshctl routes" shows the rates.
  #routing:
  #  mode: learning
  #  confidence_threshold: 0.7
  #  memory_size: 100
  #  decay_days: 30
  #  min_samples: 5

  # With the "manager-model" location of nginx.conf, a model is shown each
  # step's input and output, and may have it retried, halted or escalated.
  #model: gpt-4o-mini
  #prompt: Escalate anything that could be libel.
  #advice: {per_minute: 60, concurrency: 4, timeout: 20s}

  escalation:
    targets:
      # "oncall" is a mesh_connection location in nginx.conf. Without a
      # template, the body is the whole escalation.
      - type: webhook
        connection: oncall
        payload_template:
          text: "{{reason}} at {{agent}}, in session {{session_id}}"

      # What nobody has decided in time is assigned to the editor.
      - {type: human_agent, agent: editor, tiers: [2, 3]}

      # With the "slack" location of nginx.conf, finance hears of its own items.
      #- type: channel
      #  provider: slack
      #  channel_id: C0123456789
      #  skills: [finance]
      #  message_template: "Item {{inbox.item}} wants {{amount}} paid"

agents:
  writer:
    can_call:
      - agent: researcher
      - agent: critic
    # Who answers when the writer cannot. The reply says Mesh-Degraded.
    fallback:
      - agent: intern

  # With no can_call, an agent calls nobody.
  intern: {}

  researcher:
    # Safe to call twice, so a 5xx, a timeout or a cut-off reply is retried too.
    idempotent: true

    # A reply of another shape never reaches the caller. The agent is told what
    # was wrong, and asked once more.
    yields: {notes: string}
    enforce_yields: true
    enforce_yields_retry: 1

    # Probed each minute. After three minutes of silence, it gets no calls.
    health: {path: /agents/researcher/health}

    # Open to all, and neither counted nor judged.
    free: ["GET /agents/researcher/health"]

  critic:
    can_call:
      # A condition reads the JSON that the caller sends.
      - agent: writer
        condition: "approved == false"
        # Bounds the loop that the writer and the critic form. It is loose here,
        # so that the demo runs into max_chain_events first; 3 would be usual.
        max_traversals: 20
      - agent: editor

    # Low confidence. The writer is answered at once, with 202 and a ticket, and
    # the gateway delivers the draft if a person approves it. A draft that
    # states no confidence is stopped too.
    review:
      - name: unsure
        when: "confidence < 0.6"
        pattern: queue
        priority: P3
        skill: editorial

  # A person. A call is a question in the inbox, and the answer is its reply.
  editor:
    agent_type: human
    skill: editorial
    human_timeout_seconds: 3600
    fallback_on_timeout: true
    fallback_response: {human_decision: reject}
    can_call:
      - agent: printer
        condition: "human_decision == 'print'"

  shop:
    can_call:
      - agent: payments

    # Out of scope. The session is halted, and a person takes it over.
    review:
      - name: out_of_scope
        when: "get(intent, 'order') not in ['order', 'renew', 'cancel']"
        pattern: handover
        skill: support

  # Only the shop has an edge to it, whatever a prompt tells the others. It is
  # not idempotent, so a call that reached it is never sent again unasked.
  payments:
    # Risky by nature. The call is held, and passes once if a person approves
    # it. After "hold", the shop gets 409 and a ticket to send it again with.
    review:
      - name: large
        when: "amount > 10000"
        pattern: pause
        priority: P1
        skill: finance
        hold: 25s

  # The pressroom. In a run, the gateway sends each answer along every edge that
  # holds, so the photos and the column are made at the same time.
  planner:
    can_call:
      - agent: photos
      - agent: columnist

  photos:
    can_call:
      - agent: layout
    # If the run fails, "returns" gets this step's input and output, to undo it.
    compensate: returns

  columnist:
    can_call:
      - agent: layout
    # With a model, which may then add the agents that this names.
    #narration: If the column states figures, send it to the researcher too.

  # Called once, with both answers. OR, brackets and "name?" work too.
  layout:
    wait_for: photos AND columnist
    wait_for_timeout: 60
    can_call:
      - agent: editor

  # Were it an A2A agent of the older kind, it would need a2a_version: "0.3".
  printer: {}

  returns: {}
