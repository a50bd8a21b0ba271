# A newsroom of six agents. "meshctl check mesh.yaml" checks a change, and a
# reload of nginx applies it.

name: newsroom

# The only agents that a call from outside may reach.
entry_points:
  - {name: article, target: writer}
  - {name: subscription, target: shop}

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
  escalation:
    targets:
      # "oncall" is a mesh_connection location in nginx.conf. Without a
      # template, the body is the whole escalation.
      - type: webhook
        connection: oncall
        payload_template:
          text: "{{reason}} at {{agent}}, in session {{session_id}}"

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

  shop:
    can_call:
      - agent: payments

  # Only the shop has an edge to it, whatever a prompt tells the others. It is
  # not idempotent, so a call that reached it is never sent again unasked.
  payments: {}
