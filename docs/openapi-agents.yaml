openapi: 3.1.0
info:
  title: ngx_mesh_module agents' API
  version: 0.1.0
  description:
    For the agents themselves; agent-api.md is its manual. A later version may
    add fields to a reply, and values to its enumerations.
  license: { name: BSD-2-Clause, identifier: BSD-2-Clause }

servers:
  - url: "{origin}{prefix}"
    variables:
      origin: { default: "http://localhost:8080" }
      prefix:
        default: /mesh
        description: The location that has `mesh_api`.

security:
  - { context: [] }
  - {}

tags:
  - name: Agent
    description: What an agent may ask of the gateway.

paths:
  /v1/dispatch:
    post:
      tags: [Agent]
      operationId: dispatch
      summary: Have an output sent along every edge that holds
      parameters:
        - { $ref: "#/components/parameters/Wait" }
        - { $ref: "#/components/parameters/Advice" }
        - { $ref: "#/components/parameters/RunSession" }
        - { $ref: "#/components/parameters/Key" }
      requestBody:
        content:
          application/json:
            schema: { description: The caller's output. }
      responses:
        "200":
          description: What has come of each branch.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Results" }
          headers:
            Mesh-Session: { required: true, schema: { type: string } }
            X-Correlation-ID: { required: true, schema: { type: string } }
        "202":
          description: The worker is leaving; the run goes on.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Receipt" }
          headers:
            Mesh-Ticket:
              description: The `ticket`.
              required: true
              schema: { type: string }
            Mesh-Session: { required: true, schema: { type: string } }
            X-Correlation-ID: { required: true, schema: { type: string } }
        "400": { $ref: "#/components/responses/Refusal" }
        "403": { $ref: "#/components/responses/Refusal" }
        "404": { $ref: "#/components/responses/Refusal" }
        "413": { $ref: "#/components/responses/Refusal" }
        "422": { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
        default: { $ref: "#/components/responses/Failure" }

  /v1/entry/{name}:
    post:
      tags: [Agent]
      operationId: enter
      summary: Run the mesh from an entry point
      security: []
      parameters:
        - name: name
          in: path
          required: true
          description: An entry point; or an agent, if the file has none.
          schema: { type: string }
        - { $ref: "#/components/parameters/Wait" }
        - { $ref: "#/components/parameters/Advice" }
        - { $ref: "#/components/parameters/RunSession" }
        - { $ref: "#/components/parameters/Key" }
      requestBody:
        content:
          application/json:
            schema: { description: The first agent's input. }
      responses:
        "200":
          description: The run is settled.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Results" }
          headers:
            Mesh-Session: { required: true, schema: { type: string } }
            X-Correlation-ID: { required: true, schema: { type: string } }
        "202":
          description: The run goes on.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Receipt" }
          headers:
            Mesh-Ticket:
              description: The `ticket`.
              required: true
              schema: { type: string }
            Mesh-Session: { required: true, schema: { type: string } }
            X-Correlation-ID: { required: true, schema: { type: string } }
        "400": { $ref: "#/components/responses/Refusal" }
        "403": { $ref: "#/components/responses/Refusal" }
        "404": { $ref: "#/components/responses/Refusal" }
        "413": { $ref: "#/components/responses/Refusal" }
        "422": { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
        default: { $ref: "#/components/responses/Failure" }

  /v1/heartbeat:
    post:
      tags: [Agent]
      operationId: sendHeartbeat
      summary: Give a sign of life
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/HeartbeatRequest" }
      responses:
        "200":
          description: It is noted.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Heartbeat" }
        "400": { $ref: "#/components/responses/BadRequest" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        "413": { $ref: "#/components/responses/BodyTooLarge" }
        default: { $ref: "#/components/responses/Failure" }

  /v1/escalate:
    post:
      tags: [Agent]
      operationId: escalate
      summary: Ask a person for help
      parameters:
        - name: Mesh-Session
          in: header
          description:
            In place of a context, where `mesh_caller` names the agent.
          schema: { type: string, examples: [ticket-4711] }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/EscalationRequest" }
      responses:
        "202":
          description: The item is on disk.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Escalation" }
          headers:
            Mesh-Ticket:
              description: The `ticket`.
              required: true
              schema: { type: string }
        "400": { $ref: "#/components/responses/BadRequest" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        "413": { $ref: "#/components/responses/BodyTooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
        default: { $ref: "#/components/responses/Failure" }

  /v1/state/{key}:
    put:
      tags: [Agent]
      operationId: putState
      summary: Keep a checkpoint in the session
      parameters:
        - name: key
          in: path
          required: true
          schema: { type: string, pattern: "^[A-Za-z0-9._:-]{1,128}$" }
        - name: Mesh-Session
          in: header
          description:
            In place of a context, where `mesh_caller` names the agent.
          schema: { type: string, examples: [ticket-4711] }
      requestBody:
        required: true
        content:
          application/json:
            schema: { description: Any JSON of up to 64 KiB. }
      responses:
        "200":
          description: It is on disk.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Checkpoint" }
        "400": { $ref: "#/components/responses/BadRequest" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/TooManyKeys" }
        "413": { $ref: "#/components/responses/BodyTooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
        default: { $ref: "#/components/responses/Failure" }
    get:
      tags: [Agent]
      operationId: getState
      summary: Read a checkpoint
      parameters:
        - name: key
          in: path
          required: true
          schema: { type: string, pattern: "^[A-Za-z0-9._:-]{1,128}$" }
        - name: Mesh-Session
          in: header
          description:
            In place of a context, where `mesh_caller` names the agent.
          schema: { type: string, examples: [ticket-4711] }
      responses:
        "200":
          description: The value, as it was put.
          content:
            application/json:
              schema: { description: Any JSON. }
        "400": { $ref: "#/components/responses/BadRequest" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
        default: { $ref: "#/components/responses/Failure" }

  /v1/tickets/{ticket}:
    get:
      tags: [Agent]
      operationId: getTicket
      summary: Learn what has become of a run, or of a request to a person
      security: []
      parameters:
        - name: ticket
          in: path
          required: true
          description: It is its own credential.
          schema: { type: string }
        - { $ref: "#/components/parameters/Wait" }
        - { $ref: "#/components/parameters/Advice" }
      responses:
        "200":
          description: Its state.
          content:
            application/json:
              schema:
                oneOf:
                  - { $ref: "#/components/schemas/Ticket" }
                  - { $ref: "#/components/schemas/RunTicket" }
          headers:
            Mesh-Session: { description: Of a run., schema: { type: string } }
        "400": { $ref: "#/components/responses/BadRequest" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
        default: { $ref: "#/components/responses/Failure" }

components:
  securitySchemes:
    context:
      type: apiKey
      in: header
      name: Mesh-Context
      description:
        The context of a call that the agent is serving. Without it,
        `mesh_caller` or the body names the agent.

  parameters:
    Wait:
      name: wait
      in: query
      description:
        How long to wait for a run, in seconds up to 3600. By default an entry
        waits 30, a dispatch until `chain_completion_timeout`, a ticket not at
        all.
      schema: { type: number, minimum: 0, maximum: 3600, examples: [0, 2.5] }

    Advice:
      name: advice
      in: query
      description: Whether to wait for the manager's model too.
      schema: { type: string, enum: [wait] }

    RunSession:
      name: Mesh-Session
      in: header
      description: As for a call that has no context.
      schema: { type: string, examples: [ticket-4712] }

    Key:
      name: Idempotency-Key
      in: header
      description: The same sender and key find the earlier run.
      schema: { type: string, examples: [order-17] }

  responses:
    BadRequest:
      description: A field is bad, or the session is someone else's.
      headers:
        Mesh-Error:
          description: The `code`, where it is one of a call's refusals.
          schema: { type: string }
      content:
        application/problem+json:
          schema: { $ref: "#/components/schemas/Problem" }

    Forbidden:
      description: The agent is not identified, or speaks for another.
      headers:
        Mesh-Error:
          description: The `code`, where it is one of a call's refusals.
          schema: { type: string }
      content:
        application/problem+json:
          schema: { $ref: "#/components/schemas/Problem" }

    NotFound:
      description: There is no such agent, checkpoint or ticket.
      headers:
        Mesh-Error:
          description: The `code`, where it is one of a call's refusals.
          schema: { type: string }
      content:
        application/problem+json:
          schema: { $ref: "#/components/schemas/Problem" }

    TooManyKeys:
      description: The agent has 64 other keys in the session.
      content:
        application/problem+json:
          schema: { $ref: "#/components/schemas/Problem" }

    BodyTooLarge:
      description: The body is over 64 KiB.
      headers:
        Mesh-Error:
          description: The `code`, where it is one of a call's refusals.
          schema: { type: string }
      content:
        application/problem+json:
          schema: { $ref: "#/components/schemas/Problem" }

    Unavailable:
      description: >-
        There is no room, or the store has failed; in a cluster, its server or a
        gateway that is needed cannot be reached.
      headers:
        Mesh-Error:
          description: The `code`, where it is one of a call's refusals.
          schema: { type: string }
        Retry-After:
          description: Seconds.
          schema: { type: integer }
      content:
        application/problem+json:
          schema: { $ref: "#/components/schemas/Problem" }

    Refusal:
      description: No run is begun.
      headers:
        Mesh-Error:
          description: The `code`, where it is one of a call's refusals.
          schema: { type: string }
        Mesh-Session: { schema: { type: string } }
        Mesh-Call: { schema: { type: string } }
        Retry-After:
          description: Seconds.
          schema: { type: integer }
      content:
        application/problem+json:
          schema: { $ref: "#/components/schemas/Problem" }

    Failure:
      description: A wrong method (405), or a lack of memory (500).
      content:
        application/problem+json:
          schema: { $ref: "#/components/schemas/Problem" }

  schemas:
    Priority: { type: string, enum: [P1, P2, P3] }

    Problem:
      type: object
      description: RFC 9457 problem details.
      required: [type, title, status, detail, code]
      properties:
        type: { type: string, format: uri }
        title: { type: string }
        status: { type: integer }
        detail: { type: string }
        retryable: { type: boolean }
        session: { type: [string, "null"] }
        call: { type: string }
        limit: { type: integer, format: int64 }
        cause: { type: string, description: Why the session is halted. }
        code:
          type: string
          enum:
            - BadRequest
            - ContextMissing
            - ContextInvalid
            - ContextExpired
            - Forbidden
            - UnknownAgent
            - NotFound
            - MethodNotAllowed
            - BodyTooLarge
            - InternalError
            - TooManyKeys
            - InboxFull
            - GatewayFull
            - StoreUnavailable
            - ClusterUnavailable
            - SessionHalted
            - RouteNotAllowed
            - ConditionNotMet
            - IdempotencyKeyReused

    Checkpoint:
      type: object
      required: [key, bytes]
      properties:
        key: { type: string }
        bytes: { type: integer }

    RunKind: { type: string, enum: [entry, dispatch] }
    RunState: { type: string, enum: [running, paused, compensating, ended] }
    RunStatus: { type: string, enum: [none, completed, partial, failed] }

    Receipt:
      type: object
      required: [run, session, ticket, status]
      properties:
        run: { type: string }
        session: { type: string }
        ticket: { type: string }
        status: { type: string, enum: [running, paused, compensating] }

    Results:
      type: object
      required: [run, session, ticket, status, results, missing, skipped]
      properties:
        run: { type: string }
        session: { type: string }
        ticket: { type: string }
        status: { $ref: "#/components/schemas/RunStatus" }
        results:
          { type: array, items: { $ref: "#/components/schemas/Result" } }
        missing:
          type: array
          description: The agents of the results that are no success.
          items: { type: string }
        skipped:
          type: array
          description: The agents that learning mode has dropped.
          items: { type: string }
        advice:
          type: string
          description: The manager's model has yet to answer.
          enum: [pending]
        compensation:
          type: object
          required: [undone, failed, pending]
          properties:
            undone: { type: integer }
            failed: { type: integer }
            pending: { type: integer }

    Result:
      type: object
      required: [agent, status, caller, call]
      properties:
        agent: { type: string }
        status: { type: integer }
        body: { description: The agent's JSON; any other reply is a string. }
        error: { type: string, description: A code; absent from a success. }
        detail: { type: string }
        caller: { type: [string, "null"] }
        call: { type: [string, "null"] }
        degraded: { type: string, description: What stood in for the agent. }
        dead_letter: { type: string }
        via: { type: string, enum: [narration, reflection] }
        ticket: { type: string, description: Of the item that it waits for. }

    RunTicket:
      type: object
      required: [kind, state]
      properties:
        kind: { $ref: "#/components/schemas/RunKind" }
        state: { $ref: "#/components/schemas/RunState" }
      oneOf:
        - { $ref: "#/components/schemas/Results" }
        - type: object
          required: [run, session, ticket, status]
          properties:
            run: { type: string }
            session: { type: string }
            ticket: { type: string }
            status: { type: string, enum: [pending] }

    HeartbeatRequest:
      type: object
      properties:
        agent:
          type: string
          description:
            Who asks. It must agree with the context and with `mesh_caller`.
          examples: [writer]

    Heartbeat:
      type: object
      required: [agent, state]
      properties:
        agent: { type: string }
        state: { type: string, enum: [healthy, unwatched] }

    EscalationRequest:
      type: object
      description: It needs a `reason` or a `message`, of 4,096 bytes in all.
      properties:
        reason: { type: string, examples: [The customer threatens to sue.] }
        message:
          type: string
          description: Joined to `reason`.
          examples: [See her last mail.]
        priority:
          $ref: "#/components/schemas/Priority"
          description: P2 by default.
        skill:
          type: string
          description: Who should see it.
          maxLength: 64
          examples: [legal]
        data:
          description: Any JSON; it is the item's handoff.
          examples:
            - { order: 17 }
        agent:
          type: string
          description:
            Who asks. It must agree with the context and with `mesh_caller`.
          examples: [writer]

    Escalation:
      type: object
      required: [ticket, item, status]
      properties:
        ticket: { type: string }
        item:
          type: string
          description: A decimal number; in a cluster, `GATEWAY.NUMBER`.
          pattern: ^([A-Za-z0-9_-]{1,40}\.)?[1-9][0-9]*$
        status: { type: string, enum: [open] }

    ItemKind:
      type: string
      enum: [escalation, pause, queue, handover, question]

    ItemState:
      type: string
      enum:
        - waiting
        - open
        - approved
        - rejected
        - resolved
        - answered
        - timed_out

    Ticket:
      type: object
      required:
        - session
        - kind
        - state
        - status
        - deadline
        - decision
        - message
        - reply
        - data
        - answer
      properties:
        session: { type: string }
        kind: { $ref: "#/components/schemas/ItemKind" }
        state: { $ref: "#/components/schemas/ItemState" }
        status:
          type: string
          enum:
            - pending
            - approved
            - delivered
            - failed
            - unknown
            - lapsed
            - rejected
            - resolved
            - answered
            - timed_out
        deadline: { type: [string, "null"], format: date-time }
        decision: { type: [string, "null"] }
        message: { type: [string, "null"] }
        reply:
          anyOf:
            - { $ref: "#/components/schemas/AgentReply" }
            - { type: "null" }
        data: { description: Any JSON that came with the decision. }
        answer:
          { anyOf: [{ $ref: "#/components/schemas/Answer" }, { type: "null" }] }

    AgentReply:
      type: object
      description: The reply to a call that was delivered.
      required: [status]
      properties:
        status: { type: [integer, "null"] }
        body: { type: [string, "null"] }
        body_base64:
          type: string
          contentEncoding: base64
          description: In place of `body`, if that is not UTF-8.

    Answer:
      type: object
      description:
        A person's answer to a question. At a deadline it is the agent's
        `fallback_response`, with `timeout`.
      required: [human_decision]
      properties:
        human_decision: { description: A person's is a string. }
        human_message: { description: A person's is a string. }
        human_data: { description: Any JSON. }
        from_agent: { description: The name of the agent that asked. }
      additionalProperties: true
