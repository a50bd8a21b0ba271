# The gate among nginx's other features.

use v5.36;
use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh;

run_tests();

__DATA__

=== TEST 1: an "if" block does not switch the gate off
--- config
    location /agents/critic/ {
        mesh_agent critic;
        if ($arg_a) { set $tier gold; }
        if ($arg_b) { proxy_pass http://mock; }
        proxy_pass http://mock;
    }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}, critic: {}}
--- request eval
['GET /agents/critic/?a=1', 'GET /agents/critic/?b=1']
--- error_code eval
[403, 403]
--- response_headers eval
[('Mesh-Error: NotAnEntryPoint') x 2]
--- reached: nobody


=== TEST 2: nor does limit_except
--- config
    location /agents/critic/ {
        mesh_agent critic;
        limit_except GET { allow all; }
        proxy_pass http://mock;
    }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}, critic: {}}
--- request
POST /agents/critic/
--- error_code: 403
--- response_headers
Mesh-Error: NotAnEntryPoint
--- reached: nobody


=== TEST 3: nor does "satisfy any"
--- config
    location /agents/critic/ {
        satisfy any;
        allow all;
        mesh_agent critic;
        proxy_pass http://mock;
    }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}, critic: {}}
--- request
POST /agents/critic/
--- error_code: 403
--- response_headers
Mesh-Error: NotAnEntryPoint
--- reached: nobody


=== TEST 4: a rewrite, or try_files, into a guarded location meets the gate
--- config
    location /old/           { rewrite ^ /agents/critic/ last; }
    location /files/         { try_files $uri @critic; }
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
    location @critic         { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}, critic: {}}
--- request eval
['GET /old/', 'GET /files/critic']
--- error_code eval
[403, 403]
--- response_headers eval
[('Mesh-Error: NotAnEntryPoint') x 2]
--- reached: nobody


=== TEST 5: the gate guards any content handler
--- config
    location /agents/writer/ { mesh_agent writer; alias conf/; }
    location /agents/critic/ { mesh_agent critic; alias conf/; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}, critic: {}}
>>> draft.txt
A draft.
--- request eval
['GET /agents/writer/draft.txt', 'GET /agents/critic/draft.txt']
--- error_code eval
[200, 403]
--- response_body_like eval
['^A draft', 'NotAnEntryPoint']


=== TEST 6: error_page to the same agent is still one call
--- config
    location /agents/writer/ {
        mesh_agent writer;
        proxy_intercept_errors on;
        error_page 503 = @spare;
        proxy_pass http://mock;
    }
    location @spare {
        mesh_agent writer;
        proxy_pass http://mock/agents/spare/?show=mesh-budget,mesh-depth$arg_none;
    }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
manager:
  coordination_rules: {max_agent_calls: 1}
agents: {writer: {}}
--- more_headers
Mesh-Session: ticket-1
--- request
GET /agents/writer/?status=503
--- response_headers
Mesh-Session: ticket-1
--- response_body
mesh-budget: hops=50, calls=0
mesh-depth: 1
--- reached: writer spare


=== TEST 7: error_page to another agent is judged anew
--- config
    location /agents/writer/ {
        mesh_agent writer;
        proxy_intercept_errors on;
        error_page 503 = /agents/critic/;
        proxy_pass http://mock;
    }
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}, critic: {}}
--- request
GET /agents/writer/?status=503
--- error_code: 403
--- response_json: {"code": "NotAnEntryPoint"}
--- reached: writer


=== TEST 8: an error page of the user's own keeps the gateway's headers
--- config
    location /agents/writer/ {
        mesh_agent writer;
        proxy_intercept_errors on;
        error_page 404 /missing;
        proxy_pass http://mock;
    }
    location = /missing { return 404 "no such draft in $mesh_session_id\n"; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- more_headers
Mesh-Session: ticket-1
--- request
GET /agents/writer/?status=404
--- error_code: 404
--- response_headers
Mesh-Session: ticket-1
--- response_body
no such draft in ticket-1


=== TEST 9: error_page cannot carry a refused call to its agent
--- config
    location /agents/critic/ {
        mesh_agent critic;
        error_page 403 = @again;
        proxy_pass http://mock;
    }
    location @again { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}, critic: {}}
--- request
GET /agents/critic/
--- error_code: 403
--- response_json: {"code": "NotAnEntryPoint"}
--- reached: nobody


=== TEST 10: X-Accel-Redirect serves a file, as it does without the gate
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
    location /files/         { internal; alias conf/; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
>>> draft.txt
A draft.
--- more_headers
Mesh-Session: ticket-1
--- request
GET /agents/writer/?header=X-Accel-Redirect:/files/draft.txt
--- response_headers
Mesh-Session: ticket-1
--- response_body
A draft.


=== TEST 11: X-Accel-Redirect is no way to an agent that has no route
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}, critic: {}}
--- request
GET /agents/writer/?header=X-Accel-Redirect:/agents/critic/
--- error_code: 403
--- response_json eval
+{ code => qr/^(?:NotAnEntryPoint|RouteNotAllowed)$/ }
--- reached: writer


=== TEST 12: a connection serves no caller, agent or subrequest
--- config
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
    location /old/           { rewrite ^ /hooks/oncall last; }
    location /page/          { ssi on; ssi_types *; alias conf/; }
    location = /hooks/oncall {
        internal;
        mesh_connection oncall;
        proxy_pass http://mock;
    }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
>>> page.txt
<!--# include virtual="/hooks/oncall" -->
--- request eval
[
    'POST /hooks/oncall',
    'POST /old/',
    'POST /agents/writer/?header=X-Accel-Redirect:/hooks/oncall',
    'GET /page/page.txt',
]
--- error_code eval
[404, 404, 404, 200]
--- reached: writer


=== TEST 13: a subrequest cannot reach an agent
--- config
    location /other/         { auth_request /agents/writer/; proxy_pass http://mock; }
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- request
GET /other/shop
--- error_code: 403
--- reached: nobody


=== TEST 14: auth_request comes first, and names the caller
--- config
    location /agents/critic/ {
        auth_request /auth;
        auth_request_set $verified $upstream_http_x_name;
        mesh_caller $verified;
        mesh_agent critic;
        proxy_pass http://mock;
    }
    location = /auth {
        internal;
        proxy_pass http://mock/services/auth?$http_x_auth_says;
    }
--- user_files
>>> mesh.yaml
entry_points: [{name: review, target: critic}]
manager:
  coordination_rules: {max_agent_calls: 1}
agents: {writer: {}, critic: {}}
--- more_headers eval
[
    map { "Mesh-Session: ticket-1\nX-Auth-Says: $_" }
      'status=401', 'header=X-Name:writer', 'header=X-Name:shop'
]
--- request eval
[('GET /agents/critic/') x 3]
--- error_code eval
[401, 403, 200]
--- response_headers eval
['!Mesh-Error', 'Mesh-Error: ContextMissing', '!Mesh-Error']
--- reached: auth auth auth critic


=== TEST 15: mesh_mode is inherited, and "off" changes nothing in a request
--- http_config
    mesh_mode off;
--- config
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
    location /agents/editor/ {
        mesh_mode enforce;
        mesh_agent editor;
        proxy_pass http://mock;
    }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}, critic: {}, editor: {}}
--- request eval
['GET /agents/critic/?show=mesh-context,traceparent', 'GET /agents/editor/']
--- error_code eval
[200, 403]
--- response_headers eval
['!Mesh-Session', 'Mesh-Error: NotAnEntryPoint']
--- response_body_like eval
['^mesh-context: \(none\)\ntraceparent: \(none\)$', 'NotAnEntryPoint']


=== TEST 16: "observe" lets a runaway loop run
--- config
    mesh_mode observe;
    location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
mesh: {max_chain_events: 1}
agents:
  writer: {can_call: [writer]}
--- request
GET /agents/writer/?call=writer,writer,writer&show=mesh-depth
--- response_body
mesh-depth: 4
--- reached: writer writer writer writer


=== TEST 17: a refusal of HEAD has no body
--- config
    location /agents/critic/ { mesh_agent critic; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}, critic: {}}
--- request
HEAD /agents/critic/
--- error_code: 403
--- response_headers
Mesh-Error: NotAnEntryPoint


=== TEST 18: nginx does not start with a mesh_agent that the file lacks
--- config
    location /agents/writer/ { mesh_agent writter; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
--- must_die
--- suppress_stderr
--- error_log eval
[qr/\[emerg\].*writter/, qr/nginx\.conf:\d+/]
