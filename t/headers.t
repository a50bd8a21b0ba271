# What agents and callers are told: headers, baggage and variables.

use v5.36;
use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh;

run_tests();

__DATA__

=== TEST 1: the headers of an entry call
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- request
GET /agents/writer/?show=mesh-context,mesh-session,mesh-caller,mesh-depth,x-correlation-id,traceparent
--- response_headers_like
Mesh-Session: [\w.:-]{20,128}
Mesh-Call: [0-9a-f]{16}
X-Correlation-ID: [0-9a-f-]{36}
--- response_body_like
^mesh-context: [\w.-]{32,}
mesh-session: [\w.:-]{20,128}
mesh-caller: \(none\)
mesh-depth: 1
x-correlation-id: [0-9a-f-]{36}
traceparent: 00-[0-9a-f]{32}-[0-9a-f]{16}-0[0-3]


=== TEST 2: a hop keeps the session and the correlation id that its caller dropped
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents:
  writer: {can_call: [critic]}
  critic: {}
--- more_headers
Mesh-Session: Ticket_47.11:a-b
X-Correlation-ID: order-99
--- request
GET /agents/writer/?call=critic&show=mesh-session,mesh-caller,mesh-depth,x-correlation-id
--- response_headers
Mesh-Session: Ticket_47.11:a-b
X-Correlation-ID: order-99
!Mesh-Context
--- response_body
mesh-session: Ticket_47.11:a-b
mesh-caller: writer
mesh-depth: 2
x-correlation-id: order-99


=== TEST 3: Mesh-Budget says what is left
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
mesh: {max_chain_events: 20}
manager:
  coordination_rules: {max_call_depth: 5, max_agent_calls: 10}
agents:
  writer: {can_call: [writer]}
--- request eval
[
    'GET /agents/writer/?show=mesh-budget',
    'GET /agents/writer/?show=mesh-budget&call=writer,writer',
]
--- error_code eval
[200, 200]
--- response_body eval
[
    "mesh-budget: hops=20, depth=4, calls=9\n",
    "mesh-budget: hops=18, depth=2, calls=7\n",
]


=== TEST 4: Mesh-Budget leaves out limits that are not set; hops default to 50
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- request
GET /agents/writer/?show=mesh-budget
--- response_body
mesh-budget: hops=50


=== TEST 5: a caller's Mesh-* headers are removed, and its others kept
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- more_headers
Mesh-Caller: boss
mesh-depth: 0
MESH-DEPTH: -5
Mesh-Budget: hops=9999
Mesh-Anything: 1
Meshuggah: band
Authorization: Bearer mine
Cookie: a=1
--- request
GET /agents/writer/?show=mesh-caller,mesh-depth,mesh-budget,mesh-anything,meshuggah,authorization,cookie
--- response_body
mesh-caller: (none)
mesh-depth: 1
mesh-budget: hops=50
mesh-anything: (none)
meshuggah: band
authorization: Bearer mine
cookie: a=1


=== TEST 6: a request with many headers keeps them all
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- more_headers eval
CORE::join '', map { "X-$_: $_\nMesh-$_: $_\n" } 1 .. 40
--- request eval
'GET /agents/writer/?show=' . CORE::join ',', map { "x-$_,mesh-$_" } 1 .. 40
--- response_body eval
CORE::join '', map { "x-$_: $_\nmesh-$_: (none)\n" } 1 .. 40


=== TEST 7: an agent cannot speak for the gateway in its reply
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- more_headers
Mesh-Session: ticket-1
X-Correlation-ID: order-99
--- request eval
[
    map { "GET /agents/writer/?header=$_:mine" }
      qw(Mesh-Error Mesh-Context Mesh-Session X-Correlation-ID X-Own)
]
--- error_code eval
[(200) x 5]
--- response_headers eval
[
    '!Mesh-Error', '!Mesh-Context', 'Mesh-Session: ticket-1',
    'X-Correlation-ID: order-99', 'X-Own: mine',
]


=== TEST 8: a session's name is up to 128 plain characters
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- more_headers eval
[ map { "Mesh-Session: $_" } 'a' x 128, 'a' x 129, 'a b', 'a/b', 'a"b', 'é' ]
--- request eval
[('GET /agents/writer/') x 6]
--- error_code eval
[200, (400) x 5]
--- response_json eval
[undef, ({ code => 'BadRequest' }) x 5]
--- reached: writer


=== TEST 9: mesh_session takes the name from any variable
--- config
    mesh_session $arg_chat;
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- more_headers
Mesh-Session: ignored
--- request
GET /agents/writer/?chat=chat-7&show=mesh-session
--- response_headers
Mesh-Session: chat-7
--- response_body
mesh-session: chat-7


=== TEST 10: an empty context is no context; a made-up one is refused
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- more_headers eval
['Mesh-Context: ', 'Mesh-Context: made-up', 'Mesh-Context: ' . 'A' x 4000]
--- request eval
[('GET /agents/writer/') x 3]
--- error_code eval
[200, 403, 403]
--- response_json eval
[undef, ({ code => 'ContextInvalid', retryable => 'false' }) x 2]
--- reached: writer


=== TEST 11: a trace goes on through a hop whose caller dropped traceparent
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents:
  writer: {can_call: [writer]}
--- more_headers
traceparent: 00-0123456789abcdef0123456789abcdef-1122334455667788-01
tracestate: shop=1
--- request eval
[
    'GET /agents/writer/?show=traceparent,tracestate',
    'GET /agents/writer/?show=traceparent&call=writer',
]
--- error_code eval
[200, 200]
--- response_body_like eval
[
    '^traceparent: 00-(0123456789abcdef){2}-[0-9a-f]{16}-01\ntracestate: shop=1$',
    '^traceparent: 00-(0123456789abcdef){2}-[0-9a-f]{16}-01$',
]


=== TEST 12: a malformed traceparent is replaced
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- more_headers eval
['traceparent: nonsense', 'traceparent: 00-' . '0' x 32 . '-1122334455667788-01']
--- request eval
[('GET /agents/writer/?show=traceparent') x 2]
--- error_code eval
[200, 200]
--- response_body_like eval
[('^traceparent: 00-(?!0{32})[0-9a-f]{32}-[0-9a-f]{16}-0[0-3]$') x 2]


=== TEST 13: with mesh_baggage, baggage alone carries the context
--- config
    mesh_baggage on;
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents:
  writer: {can_call: [critic]}
  critic: {}
--- more_headers
baggage: tenant=acme
--- request
GET /agents/writer/?call=critic&carry=baggage&show=mesh-caller,mesh-context,baggage
--- response_body_like
^mesh-caller: writer
mesh-context: (\S+)
baggage: (tenant=acme, ?mesh\.context=\1|mesh\.context=\1, ?tenant=acme)


=== TEST 14: a made-up context in baggage is refused
--- config
    mesh_baggage on;
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- more_headers
baggage: tenant=acme
baggage: plan=gold, mesh.context = made-up;note=1
--- request
GET /agents/writer/
--- error_code: 403
--- response_json: {"code": "ContextInvalid"}
--- reached: nobody


=== TEST 15: without mesh_baggage, a context in baggage is neither read nor passed on
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- more_headers eval
['baggage: a=1,mesh.context=made-up,b=2', 'baggage: mesh.context=made-up']
--- request eval
[('GET /agents/writer/?show=baggage') x 2]
--- error_code eval
[200, 200]
--- response_body_like eval
['^baggage: a=1, ?b=2$', '^baggage: \(none\)$']


=== TEST 16: the variables of a hop
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
    location /agents/critic/ {
        mesh_agent critic;
        proxy_set_header X-Who  "$mesh_from > $mesh_to, depth $mesh_depth";
        proxy_set_header X-Ids  "$mesh_session_id $mesh_correlation_id $mesh_call_id";
        proxy_set_header X-Gate "$mesh_decision [$mesh_error] $mesh_breaker";
        proxy_pass http://mock;
    }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents:
  writer: {can_call: [critic]}
  critic: {}
--- more_headers
Mesh-Session: ticket-1
X-Correlation-ID: order-99
--- request
GET /agents/writer/?call=critic&show=x-who,x-ids,x-gate
--- response_body_like
^x-who: writer > critic, depth 2
x-ids: ticket-1 order-99 [0-9a-f]{16}
x-gate: continue \[\] closed


=== TEST 17: the variables of an entry call, a refusal and a plain request
--- config
    add_header X-Gate "[$mesh_from] [$mesh_to] [$mesh_decision] [$mesh_error] [$mesh_attempts] [$mesh_detached]" always;
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
    location /other/         { proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}, critic: {}}
--- request eval
['GET /agents/writer/', 'GET /agents/critic/', 'GET /other/shop']
--- error_code eval
[200, 403, 200]
--- response_headers_like eval
[
    'X-Gate: \[\] \[writer\] \[continue\] \[\] \[1\] \[0?\]',
    'X-Gate: \[\] \[critic\] \[refuse\] \[NotAnEntryPoint\] \[0?\] \[0?\]',
    'X-Gate: \[\] \[\] \[\] \[\] \[\] \[0?\]',
]


=== TEST 18: a variable that is read before the gate is fresh after it
--- config
    location /agents/writer/ {
        set $early $mesh_decision;
        mesh_agent writer;
        proxy_set_header X-Gate "[$early] [$mesh_decision]";
        proxy_pass http://mock;
    }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- request
GET /agents/writer/?show=x-gate
--- response_body
x-gate: [] [continue]
