# Conditions on edges, judged on the bodies that agents really send.

use v5.36;
use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh;

run_tests();

__DATA__

=== TEST 1: a hop that meets its condition is delivered byte for byte
--- config
    location /agents/clerk/ { mesh_agent clerk; proxy_pass http://mock; }
    location /agents/bank/  { mesh_agent bank;  proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: invoice, target: clerk}]
agents:
  bank: {}
  clerk:
    can_call:
      - agent: bank
        condition: amount < 100
--- request
POST /agents/clerk/?call=bank&echo
{ "note" : "\u0041" ,  "amount" : 9.90e1 }
--- response_body chomp
{ "note" : "\u0041" ,  "amount" : 9.90e1 }
--- reached: clerk bank


=== TEST 2: a refusal gives the condition, and none of the body
--- config
    location /agents/clerk/ { mesh_agent clerk; proxy_pass http://mock; }
    location /agents/bank/  { mesh_agent bank;  proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: invoice, target: clerk}]
agents:
  bank: {}
  clerk:
    can_call:
      - agent: bank
        condition: amount < 100
--- request
POST /agents/clerk/?call=bank
{"amount": 987654}
--- error_code: 403
--- response_json eval
+{ code => 'ConditionNotMet', detail => qr/^(?!.*987654).*amount < 100/ }
--- reached: clerk


=== TEST 3: a field that occurs twice passes no condition, however it is spelt
--- config
    location /agents/clerk/ { mesh_agent clerk; proxy_pass http://mock; }
    location /agents/bank/  { mesh_agent bank;  proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: invoice, target: clerk}]
agents:
  bank: {}
  clerk:
    can_call:
      - agent: bank
        condition: amount < 100
--- request eval
[
    map { "POST /agents/clerk/?call=bank\n$_" }
      '{"amount":1,"amount":9999}',
      '{"amount":9999,"amount":1}',
      '{"amount":1,"\u0061mount":9999}',
      '{"amount":1,"Amount":9999}',
]
--- error_code eval
[(403) x 4]
--- response_json eval
[({ code => 'ConditionNotMet', detail => qr/twice|more than once|duplicate/ }) x 4]
--- reached: clerk clerk clerk clerk


=== TEST 4: fields that no rule reads may repeat, and may share a name
--- config
    location /agents/clerk/ { mesh_agent clerk; proxy_pass http://mock; }
    location /agents/bank/  { mesh_agent bank;  proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: invoice, target: clerk}]
agents:
  bank: {}
  clerk:
    can_call:
      - agent: bank
        condition: amount < 100
--- request
POST /agents/clerk/?call=bank
{"tag": 1, "tag": 2, "old": {"amount": 9999}, "amount": 1}
--- reached: clerk bank


=== TEST 5: an absent field fails the whole condition, and is named
--- config
    location /agents/clerk/ { mesh_agent clerk; proxy_pass http://mock; }
    location /agents/bank/  { mesh_agent bank;  proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: invoice, target: clerk}]
agents:
  bank: {}
  clerk:
    can_call:
      - agent: bank
        condition: amount < 100 or not flagged
--- request
POST /agents/clerk/?call=bank
{"amount": 1}
--- error_code: 403
--- response_json eval
+{ code => 'ConditionNotMet', detail => qr/flagged.*flagged/ }
--- reached: clerk


=== TEST 6: get() stands in for an absent field
--- config
    location /agents/clerk/ { mesh_agent clerk; proxy_pass http://mock; }
    location /agents/bank/  { mesh_agent bank;  proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: invoice, target: clerk}]
agents:
  bank: {}
  clerk:
    can_call:
      - agent: bank
        condition: not get(flagged, false)
--- request eval
[ map { "POST /agents/clerk/?call=bank\n$_" } '{}', '{"flagged": true}' ]
--- error_code eval
[200, 403]
--- reached: clerk bank clerk


=== TEST 7: chains, lists, arithmetic, len() and nested fields
--- config
    location /agents/clerk/ { mesh_agent clerk; proxy_pass http://mock; }
    location /agents/bank/  { mesh_agent bank;  proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: invoice, target: clerk}]
agents:
  bank: {}
  clerk:
    can_call:
      - agent: bank
        condition: >-
          0 < calling_agent_response.price * count + 1 <= 100
          && payee.bank.country in ['DE', "FR"]
          and len(items) % 2 == 0 and note != None
--- request eval
my $good = '{"price": 33, "count": 3, "payee": {"bank": {"country": "FR"}},'
  . ' "items": [1, [2, 3]], "note": ""}';
[
    map { "POST /agents/clerk/?call=bank\n$_" } $good,
      $good =~ s/33/34/r,
      $good =~ s/FR/US/r,
      $good =~ s/\[1, /[/r,
      $good =~ s/""/null/r,
      $good =~ s/33/"33"/r,
]
--- error_code eval
[200, (403) x 5]
--- reached: clerk bank clerk clerk clerk clerk clerk


=== TEST 8: one edge that holds is enough
--- config
    location /agents/clerk/ { mesh_agent clerk; proxy_pass http://mock; }
    location /agents/bank/  { mesh_agent bank;  proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: invoice, target: clerk}]
agents:
  bank: {}
  clerk:
    can_call:
      - agent: bank
        condition: amount < 100
      - agent: bank
        condition: approved
--- request eval
[
    map { "POST /agents/clerk/?call=bank\n$_" }
      '{"amount": 1}',
      '{"amount": 500, "approved": true}',
      '{"amount": 500, "approved": false}',
]
--- error_code eval
[200, 200, 403]
--- reached: clerk bank clerk bank clerk


=== TEST 9: JSON with a BOM, CRLF or escaped accents means the same
--- config
    location /agents/clerk/ { mesh_agent clerk; proxy_pass http://mock; }
    location /agents/bank/  { mesh_agent bank;  proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: invoice, target: clerk}]
agents:
  bank: {}
  clerk:
    can_call:
      - agent: bank
        condition: city == 'Zürich'
--- request eval
[
    map { "POST /agents/clerk/?call=bank\n$_" }
      '{"city": "Zürich"}',
      '{"city": "Z\u00fcrich"}',
      qq(\xEF\xBB\xBF{\r\n\t"city": "Zürich"\r\n}\r\n),
      '{"city": "Zurich"}',
]
--- error_code eval
[200, 200, 200, 403]


=== TEST 10: a body that is not JSON meets no condition
--- config
    location /agents/clerk/ { mesh_agent clerk; proxy_pass http://mock; }
    location /agents/bank/  { mesh_agent bank;  proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: invoice, target: clerk}]
agents:
  bank: {}
  clerk:
    can_call:
      - agent: bank
        condition: amount < 100
--- request eval
[
    map { "POST /agents/clerk/?call=bank\n$_" }
      'amount=1',
      '{"amount": 1',
      '{"amount": 1,}',
      '{"amount": 01}',
      '{"amount": 1} {"amount": 9999}',
      '{"amount": 1, "rate": NaN}',
      qq({"amount": 1, "note": "\xFF"}),
      qq({"amount": 1, "note": "\0"}),
      '',
]
--- error_code eval
[(403) x 9]
--- response_json eval
[({ code => 'ConditionNotMet', detail => qr/JSON|empty/ }) x 9]
--- reached eval
'clerk ' x 9


=== TEST 11: nesting has a limit, and the refusal states it
--- config
    location /agents/clerk/ { mesh_agent clerk; proxy_pass http://mock; }
    location /agents/bank/  { mesh_agent bank;  proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: invoice, target: clerk}]
agents:
  bank: {}
  clerk:
    can_call:
      - agent: bank
        condition: amount < 100
--- request eval
[
    map { qq(POST /agents/clerk/?call=bank\n{"amount": 1, "deep": ) . '[' x $_ . ']' x $_ . '}' }
      500, 10_000
]
--- error_code eval
[200, 403]
--- response_json eval
[undef, { code => 'ConditionNotMet', detail => qr/\b512\b/ }]
--- reached: clerk bank clerk


=== TEST 12: an edge that always holds takes any body
--- config
    location /agents/clerk/ { mesh_agent clerk; proxy_pass http://mock; }
    location /agents/bank/  { mesh_agent bank;  proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: invoice, target: clerk}]
agents:
  bank: {}
  clerk:
    can_call:
      - agent: bank
        condition: always
--- request
POST /agents/clerk/?call=bank
not JSON at all
--- reached: clerk bank


=== TEST 13: handoff_root points into the body
--- config
    location /agents/clerk/ { mesh_agent clerk; proxy_pass http://mock; }
    location /agents/bank/  { mesh_agent bank;  proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: invoice, target: clerk}]
agents:
  bank: {handoff_root: input}
  clerk:
    can_call: [{agent: bank, condition: amount < 100}]
--- request eval
[
    map { "POST /agents/clerk/?call=bank\n$_" }
      '{"amount": 9999, "input": {"amount": 1}}',
      '{"amount": 1, "input": {"amount": 9999}}',
      '{"input": {"amount": 1}, "input": {"amount": 9999}}',
]
--- error_code eval
[200, 403, 403]
--- reached: clerk bank clerk clerk


=== TEST 14: an entry point has a condition too, whatever the Content-Type
--- config
    location /agents/bank/ { mesh_agent bank; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points: [{name: pay, target: bank, condition: amount < 100}]
agents: {bank: {}}
--- more_headers
Content-Type: image/png
--- request eval
[ map { qq(POST /agents/bank/\n{"amount": $_}) } 99, 100 ]
--- error_code eval
[200, 403]
--- response_headers eval
['!Mesh-Error', 'Mesh-Error: ConditionNotMet']
--- reached: bank


=== TEST 15: mesh_body_limit binds only a body that a rule reads
--- config
    mesh_body_limit 1k;
    location /agents/bank/  { mesh_agent bank;  proxy_pass http://mock; }
    location /agents/clerk/ { mesh_agent clerk; proxy_pass http://mock; }
--- user_files
>>> mesh.yaml
entry_points:
  - {name: pay, target: bank, condition: amount < 100}
  - {name: invoice, target: clerk}
agents: {bank: {}, clerk: {}}
--- request eval
[
    "POST /agents/bank/\n" . sprintf('{"amount":%1013s}', 1),
    "POST /agents/bank/\n" . sprintf('{"amount":%1014s}', 1),
    "POST /agents/clerk/\n" . sprintf('{"amount":%9988s}', 1),
]
--- error_code eval
[200, 413, 200]
--- response_json eval
[undef, { code => 'BodyTooLarge', limit => 1024 }, undef]
--- reached: bank clerk
