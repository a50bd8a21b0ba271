# Entry points, edges, free requests and the form of a refusal.

use v5.36;
use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh;

run_tests();

__DATA__

=== TEST 1: an entry call reaches its agent
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- request
POST /agents/writer/run
{"topic": "tides"}
--- response_headers
!Mesh-Error
--- response_body
writer answered
--- reached: writer


=== TEST 2: an agent that is no entry point cannot be entered
--- config
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents:
  writer: {can_call: [critic]}
  critic: {}
--- more_headers
Mesh-Session: ticket-1
--- request
POST /agents/critic/run
--- error_code: 403
--- response_headers
Mesh-Error: NotAnEntryPoint
Content-Type: application/problem+json
x-should-retry: false
--- response_json eval
+{
    type      => qr/\S/,
    title     => qr/\w/,
    status    => 403,
    detail    => qr/critic/,
    code      => 'NotAnEntryPoint',
    retryable => 'false',
    session   => 'ticket-1',
    call      => qr/^[0-9a-f]{16}$/,
}
--- reached: nobody


=== TEST 3: with no entry points any agent may be entered, and nginx warns
--- config
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
agents: {critic: {}}
--- request
POST /agents/critic/run
--- error_log eval
qr/\[warn\].*entry_points/
--- reached: critic


=== TEST 4: a chain follows its edges, bare or not
--- config
    location /agents/triage/ { mesh_agent triage; proxy_pass http://mock; }
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: triage}]
agents:
  triage: {can_call: [writer]}
  writer: {can_call: [{agent: critic}]}
  critic: {}
--- request
POST /agents/triage/?call=writer,critic
--- response_body
critic answered
--- reached: triage writer critic


=== TEST 5: a hop with no edge is refused, even to an entry point
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents:
  writer: {can_call: [critic]}
  critic: {}
--- request
POST /agents/writer/?call=critic,writer
--- error_code: 403
--- response_json eval
+{ code => 'RouteNotAllowed', retryable => 'false', detail => qr/critic.*writer|writer.*critic/ }
--- reached: writer critic


=== TEST 6: an edge to "*" leads to any agent
--- config
    location /agents/planner/ { mesh_agent planner; proxy_pass http://mock; }
    location /agents/critic/  { mesh_agent critic;  proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: plan, target: planner}]
agents:
  planner: {can_call: [{agent: "*"}]}
  critic: {}
--- request
POST /agents/planner/?call=critic
--- reached: planner critic


=== TEST 7: a variable names the agent
--- config
    location ~ ^/agents/(?<name>[^/]+) {
        mesh_agent $name protocol=http;
        proxy_pass http://mock;
    }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}, critic: {}}
--- request eval
['POST /agents/writer/', 'POST /agents/critic/', 'POST /agents/wrytr/']
--- error_code eval
[200, 403, 404]
--- response_headers eval
['!Mesh-Error', 'Mesh-Error: NotAnEntryPoint', 'Mesh-Error: UnknownAgent']
--- reached: writer


=== TEST 8: a name that a caller made up stays text in the refusal
--- config
    location ~ ^/agents/(?<name>[^/]+) {
        mesh_agent $name;
        proxy_pass http://mock;
    }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- request
POST /agents/a%22b%5C%FF%0D%0AX-Smuggled:%201/
--- error_code: 404
--- response_headers
!X-Smuggled
--- response_json: {"code": "UnknownAgent"}
--- reached: nobody


=== TEST 9: OPTIONS, agent cards and "free" requests are open to all
--- config
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents:
  writer: {}
  critic:
    free: ["GET /agents/critic/health", "GET /agents/critic/docs/*"]
--- request eval
[
    'OPTIONS /agents/critic/run',
    'GET /agents/critic/.well-known/agent-card.json',
    'GET /agents/critic/health',
    'GET /agents/critic/health?verbose=1',
    'GET /agents/critic/docs/a/b',
]
--- error_code eval
[(200) x 5]
--- reached: critic critic critic critic critic


=== TEST 10: what only resembles a free request is a call
--- config
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents:
  writer: {}
  critic:
    free: ["GET /agents/critic/health", "GET /agents/critic/docs/*"]
--- request eval
[
    'POST /agents/critic/health',
    'GET /agents/critic/healthy',
    'GET /agents/critic/docs/../run',
    'GET /agents/critic/docs/%2e%2e/run',
    'POST /agents/critic/.well-known/agent-card.json',
    'GET /agents/critic/run?/.well-known/agent-card.json',
]
--- error_code eval
[(403) x 6]
--- reached: nobody


=== TEST 11: a free request brings no Mesh-* header to the agent
--- config
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: review, target: critic}]
agents:
  critic: {free: ["GET /agents/critic/health"]}
--- more_headers
Mesh-Caller: boss
Mesh-Context: made-up
--- request
GET /agents/critic/health?show=mesh-caller,mesh-context
--- response_body
mesh-caller: (none)
mesh-context: (none)


=== TEST 12: max_call_depth refuses the call that would pass it
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
manager:
  coordination_rules: {max_call_depth: 3}
agents:
  writer: {can_call: [writer]}
--- request
POST /agents/writer/?call=writer,writer,writer,writer
--- error_code: 508
--- response_json: {"code": "CallDepthExceeded", "limit": 3, "retryable": false}
--- reached: writer writer writer


=== TEST 13: max_chain_events counts hops, and not the entry call
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
mesh: {max_chain_events: 2}
agents:
  writer: {can_call: [writer]}
--- request
POST /agents/writer/?call=writer,writer,writer,writer
--- error_code: 508
--- response_json: {"code": "ChainCapExceeded", "limit": 2, "retryable": false}
--- reached: writer writer writer


=== TEST 14: max_agent_calls counts the entry call too
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
manager:
  coordination_rules: {max_agent_calls: 2}
agents:
  writer: {can_call: [writer]}
--- request
POST /agents/writer/?call=writer,writer,writer,writer
--- error_code: 403
--- response_json: {"code": "CallLimitExceeded", "limit": 2}
--- reached: writer writer


=== TEST 15: max_traversals bounds one edge of a loop
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents:
  writer: {can_call: [critic]}
  critic: {can_call: [{agent: writer, max_traversals: 1}]}
--- request
POST /agents/writer/?call=critic,writer,critic,writer
--- error_code: 403
--- response_json: {"code": "EdgeExhausted", "limit": 1}
--- reached: writer critic writer critic
--- no_error_log
[warn]


=== TEST 16: a halted session refuses entry calls too, and says why
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
mesh: {max_chain_events: 1}
agents:
  writer: {can_call: [writer]}
--- more_headers
Mesh-Session: ticket-1
--- request eval
['POST /agents/writer/?call=writer,writer', 'POST /agents/writer/']
--- error_code eval
[508, 403]
--- response_json eval
[
    { code => 'ChainCapExceeded', session => 'ticket-1' },
    { code => 'SessionHalted', cause => 'ChainCapExceeded', retryable => 'false' },
]
--- reached: writer writer


=== TEST 17: anchors, aliases and merge keys
--- config
    location ~ ^/agents/(?<name>[^/]+) {
        mesh_agent $name;
        proxy_pass http://mock;
    }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents:
  writer: &calls_editor
    can_call: &edges [editor]
  editor:
    can_call: [critic]
  critic:
    <<: *calls_editor
  intern:
    can_call: *edges
--- request
POST /agents/writer/?call=editor,critic,editor
--- reached: writer editor critic editor


=== TEST 18: a file with a BOM, CRLF, accents, "yes" and a quoted number
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files eval
[[ 'mesh.yaml' => "\xEF\xBB\xBF" . CORE::join "\r\n",
    'name: rédaction  # déjà vu',
    'entry_points: [{name: ticket, target: writer}]',
    'mesh:',
    '  max_chain_events: "1"',
    'manager: {enabled: yes}',
    'agents:',
    '  writer:',
    '    can_call:',
    '      - agent: writer',
    '        condition: ville == "Orléans"',
]]
--- request
POST /agents/writer/?call=writer,writer
{"ville": "Orléans"}
--- error_code: 508
--- response_json: {"code": "ChainCapExceeded", "limit": 1}
--- reached: writer writer


=== TEST 19: a location without mesh_agent is left alone
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
    location /other/         { proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- more_headers
Mesh-Caller: me
--- request
GET /other/shop?show=mesh-caller,mesh-context,x-correlation-id
--- response_headers
!Mesh-Session
!X-Correlation-ID
--- response_body
mesh-caller: me
mesh-context: (none)
x-correlation-id: (none)
