# A newsroom of four agents. "meshctl check mesh.yaml" checks a change, and a
# reload of nginx applies it.

name: newsroom

# The only agents that a call from outside may reach.
entry_points:
  - {name: article, target: writer}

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

  # With no can_call, an agent calls nobody.
  researcher:
    # Open to all, and neither counted nor judged.
    free: ["GET /agents/researcher/health"]

  critic:
    can_call:
      # A condition reads the JSON that the caller sends.
      - agent: writer
        condition: "approved == false"
        # The writer and the critic form a loop, which loading this file warns
        # about. The demo lets it run into the cap; this line would bound it.
        #max_traversals: 3

  # No edge leads here, so nobody can call it, whatever a prompt tells them.
  payments: {}
