# An operator has an agent called again.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Digest::SHA qw(sha256_hex);
use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::Mesh::Util qw(read_file);
use Test::More;

my $POLICY = <<'YAML';
entry_points:
  - {name: ticket, target: triage}
  - {name: draft, target: writer}
  - {name: edit, target: editor}
mesh:
  backoff: {base: 1ms, max: 2ms}
agents:
  triage: {can_call: [writer]}
  writer: {keep_inputs: true, can_call: [critic]}
  editor: {keep_inputs: true, handoff_root: input}
  critic: {path: /agents/critic/run}
YAML

sub rerun ($gw, $agent, $body = undef) {
    return $gw->admin(POST => "sessions/one/agents/$agent/rerun", $body);
}

# "200 completed", or for an error "409 NoInput".
sub verdict ($reply) {
    return join ' ', $reply->status,
      $reply->json->{ $reply->status < 400 ? 'status' : 'code' };
}

sub last_request () { return (mock->received)[-1] }

# The body that a rerun sends.
sub sent (@rerun) {
    my $reply = rerun(@rerun);

    return verdict($reply) eq '200 completed'
      ? last_request->{body}
      : $reply->body;
}

sub enter ($gw, $agent, %call) {
    $gw->call($agent, session => 'one', %call);
    return $gw->settle;
}

scenario 'the kept input is sent again, under a new key' => sub {
    my $gw = gateway(policy => $POLICY);

    my $context = $gw->context_of(
        triage  => session => 'one',
        headers => [ 'X-Correlation-ID' => 'order-7' ]
    );

    for my $draft (1, 2) {
        $gw->call(
            writer  => context => $context,
            method  => 'PUT',
            path    => 'draft',
            ask     => 'show=authorization',
            once    => "draft-$draft",
            headers => [ Authorization => 'Bearer s3cret-bearer-token' ],
            body    => "draft $draft",
        );
    }

    $gw->settle->restart;

    my $reply = rerun($gw, writer => { reason => 'The tone was off' });

    has [ $reply->status, $reply->json ],
      [
        200,
        {
            status       => 'completed',
            agent        => 'writer',
            session_id   => 'one',
            call         => last_request->{headers}{'x-call'},
            input_source => 'stored_original',
            reason       => 'The tone was off',
            reply        =>
              { status => 200, code => undef, body => qr/^authorization: / },
        }
      ],
      'the reply';
    unlike $reply->body, qr/s3cret/, 'less the credential that was echoed';

    has last_request,
      {
        method  => 'PUT',
        target  => '/agents/writer/draft?show=authorization',
        body    => 'draft 2',
        headers => {
            authorization      => 'Bearer s3cret-bearer-token',
            'idempotency-key'  => qr/^mesh-[[:xdigit:]]{32}$/,
            'mesh-session'     => 'one',
            'mesh-caller'      => 'triage',
            'mesh-depth'       => 2,
            'x-correlation-id' => 'order-7',
        },
      },
      'the agent got the last input, after a restart';

    rerun($gw, 'writer');

    is keys tally(mock->headers(writer => 'Idempotency-Key'))->%*, 4,
      'each rerun has a key of its own';

    has [ ($gw->settle->events(agent => 'writer'))[ 4 .. 6 ] ],
      [
        {
            type           => 'admin.agent.rerun',
            session        => 'one',
            correlation_id => 'order-7',
            actor          => 'ada',
            detail         => 'The tone was off',
        },
        { type => 'mesh.call.admitted', call => $reply->json->{call} },
        { type => 'mesh.call.completed' },
      ],
      'the action is on record before its call';
    is $gw->get('sessions/one')->{tree}[0]{children}->@*, 4,
      'in the tree, reruns stand beside the calls that they repeat';

    $gw->stop;

    my $files = join '', map { read_file($_) } glob $gw->root . '/store/*';

    ok index($files, 'draft 2') >= 0, "the store's files hold the input";
    is index($files, 's3cret'), -1, 'and not its credential';
};

scenario 'feedback' => sub {
    my $gw = gateway(policy => $POLICY);

    enter($gw, writer => body => '{"n": 12345678901234567890.50}');

    my $body = sent($gw, writer => { feedback => { tone => 'warmer' } });

    is_deeply from_json($body)->{_rerun_context}, { tone => 'warmer' },
      'an object goes as it is';
    like $body, qr/"n": 12345678901234567890\.50/, 'and the rest as it was';

    for my $feedback ("Say \"sorry\" \x{263A}", [ 1, 2 ]) {
        has from_json(sent($gw, writer => { feedback => $feedback })),
          { _rerun_context => { feedback => $feedback, tone => undef } },
          'anything else is wrapped';
    }

    enter($gw, editor => body => { id => 1, input => { text => 'a' } });

    is_deeply from_json(sent($gw, editor => { feedback => { b => 2 } })),
      { id => 1, input => { text => 'a', _rerun_context => { b => 2 } } },
      'it goes into the handoff_root';

    for my $input ('plain text', '[1]', '{"open": ') {
        enter($gw, writer => body => $input);

        is verdict(rerun($gw, writer => { feedback => 'no' })),
          '400 BadRequest', "it has no place in $input";
    }

    unlike $gw->admin(GET => 'events')->body, qr/warmer|sorry/,
      'no event quotes it';
};

scenario 'a session that has ended is taken up with its inputs' => sub {
    my $gw = gateway(policy => <<'YAML');
mesh: {session_ttl: 100ms}
agents: {writer: {keep_inputs: true}}
YAML

    enter($gw, writer => body => '{"n":1}');

    for my $time (1, 2) {
        wait_until 'it has ended',
          sub { $gw->get('sessions/one')->{state} eq 'ended' };

        is sent($gw, writer => {}), '{"n":1}', "rerun $time has the input";
    }
};

scenario 'new_input' => sub {
    my $gw = gateway(policy => $POLICY);

    enter(
        $gw, 'writer',
        path    => 'draft',
        key     => 'bob',
        headers => [ 'Content-Type' => 'text/csv', 'Content-Encoding' => 'br' ],
        body    => 'packed',
    );

    has rerun($gw, writer => '{"new_input": {"n": 1.10}}')->json,
      { status => 'completed', input_source => 'new_input' }, 'the reply';

    has last_request,
      {
        target  => '/agents/writer/draft',
        body    => '{"n": 1.10}',
        headers => {
            'x-api-key'        => 'key-of-bob',
            'content-type'     => 'application/json',
            'content-encoding' => undef,
        },
      },
      'it replaces the kept body, and what described that';

    is_deeply from_json(
        sent($gw, writer => { new_input => { a => 1 }, feedback => 'b' })),
      { a => 1, _rerun_context => { feedback => 'b' } }, 'feedback is added';

    enter($gw, editor => body => '{"id": 1, "input": {"text": "a"}, "z": 2}');

    is sent($gw, editor => { new_input => { text => 'b' } }),
      '{"id": 1, "input": {"text":"b"}, "z": 2}',
      'with a handoff_root, it replaces that field';

    is sent($gw, critic => { new_input => ['new'] }), '["new"]',
      'it needs no kept input';

    has last_request,
      {
        method  => 'POST',
        target  => '/agents/critic/run',
        headers => {
            'content-type'     => 'application/json',
            'mesh-session'     => 'one',
            'mesh-caller'      => undef,
            'mesh-depth'       => 1,
            'x-correlation-id' => qr/./,
        },
      },
      "and then goes to the agent's own path";
};

scenario 'a large new_input' => sub {
    my $gw = gateway(policy => $POLICY, http => 'mesh_body_limit 2m;');

    enter($gw, 'triage');

    my $input = '"' . 'x' x 2_000_000 . '"';

    is verdict(rerun($gw, critic => qq({"new_input": $input}))),
      '200 completed', 'up to mesh_body_limit';
    is last_request->{sha256}, sha256_hex($input), 'it arrives whole';
    is verdict(rerun($gw, critic => ' ' x (2 * 1024 * 1024 + 1))),
      '413 BodyTooLarge', 'and no more';
};

scenario 'a rerun that fails, and one that is slow' => sub {
    my $gw = gateway(policy => $POLICY);

    enter($gw, writer => body => '{}');
    mock->plan(writer => 'status=422&body=%00%FF%22no');

    has rerun($gw, 'writer')->json,
      {
        status => 'failed',
        reply  => { status => 422, code => 'CallRejected', body => '??"no' },
      },
      "the agent's answer is shown as text";

    $gw->post('agents/writer/open');

    has rerun($gw, 'writer')->json,
      { status => 'failed', reply => { status => 503, code => 'CircuitOpen' } },
      'a breaker binds it';

    $gw->post('agents/writer/reset');
    mock->clear;
    mock->plan(writer => 'hold=slow');

    my $reply = rerun($gw, writer => { wait => 0.05 });

    has [ $reply->status, $reply->json ],
      [ 202, { status => 'dispatched', call => undef, reply => undef } ],
      'the wait runs out';

    my $operator = $gw->open_connection->request(
        POST => '/admin/v1/sessions/one/agents/writer/rerun?wait=60',
        [ Authorization => 'Bearer token-of-ada' ]
    );

    my @held = mock->await(writer => 2);

    $operator->hang_up;

    is $gw->call(critic => context => $held[1]{headers}{'mesh-context'})
      ->verdict, 200, 'an agent that is rerun can call on';

    mock->release('slow');

    is_deeply [ map { $_->{state} }
          $gw->settle->get('sessions/one')->{tree}->@[ -2, -1 ] ],
      [qw(completed completed)], 'both end well, with nobody waiting';
};

scenario 'what cannot be rerun' => sub {
    my $gw = gateway(
        policy => $POLICY,
        server => 'location /ops/ { mesh_admin ops.tokens; }',
        agents => 'mesh_body_limit 1k;',
        http   => 'mesh_secret_file old.key;',
        files  => {
            'ops.tokens' => "viewer:eyes-only:read\n",
            'old.key'    => 'o' x 32,
            'new.key'    => 'n' x 32,
        },
    );

    is verdict(rerun($gw, 'writer')), '404 NotFound', 'an unknown session';

    enter($gw, triage => body => '{}');
    enter($gw, writer => body => '{}');
    enter($gw, editor => body => $_) for '{}', 'x' x 2000;
    mock->clear;

    is verdict(rerun($gw, 'nobody')), '404 NotFound', 'an unknown agent';
    is verdict(rerun($gw, 'triage')), '409 NoInput',  'no keep_inputs';
    is verdict(rerun($gw, 'editor')), '409 NoInput',
      'a last input that was too large';
    is verdict(rerun($gw, triage => { new_input => {} })), '409 NoPath',
      'an agent with no path of its own';

    is verdict(rerun($gw, writer => $_)), '400 BadRequest', $_
      for '{', '[]', '{"input": {}}', '{"wait": "soon"}',
      '{"new_input": 1, "new_input": 2}';

    is $gw->fetch(
        POST => '/ops/v1/sessions/one/agents/writer/rerun',
        [ Authorization => 'Bearer eyes-only' ]
    )->status, 403, 'a token that may only read';

    $gw->post('sessions/one/halt');

    is verdict(rerun($gw, 'writer')), '409 SessionHalted', 'a halted session';

    $gw->post('sessions/one/resume');
    $gw->change(http => 'mesh_secret_file new.key;')->reload;

    has rerun($gw, 'writer')->json,
      { code => 'NoInput', detail => qr/key that is gone/ },
      'an input whose key was withdrawn';
    is_deeply [ mock->count, $gw->events(type => 'admin.agent.rerun') ], [0],
      'none of it was sent, or recorded';
};

done_testing;
