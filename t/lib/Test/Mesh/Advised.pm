package Test::Mesh::Advised;

# For tests of the manager's model: a mesh that has one, and what became of its
# advice.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Exporter qw(import);

use Test::Mesh::Runs;
use Test::Mesh::Scenario;

our @EXPORT = qw(
  $MODEL policy advised model heeded idle details case_of agents_reached refusals
);

our $MODEL = 'manager-model';

my $POLICY = <<'YAML';
entry_points:
  - {name: ask, target: triage}
  - {name: write, target: writer}
  - {name: pay, target: payments}
mesh: {max_chain_events: 2, circuit_breaker: {failure_threshold: 100}}
manager:
  model: judge-1
  prompt: Be strict about refunds.
  domain: customer support
  advice: {ADVICE}
  routing: {mode: MODE}
  coordination_rules: {max_retries: 0, reflection_budget: 1}
agents:
  triage:
    narration: If the customer is angry, tell retention or payments as well.
    can_call:
      - {agent: writer, condition: "get(reply, false)"}
      - {agent: billing, condition: "get(invoice, false)"}
  writer: {keep_inputs: true}
  billing: {}
  retention: {}
  vault: {}
  payments:
    review: [{when: "amount > 100", pattern: pause, hold: 0}]
YAML

sub policy (%o) {
    return $POLICY =~ s/ADVICE/$o{advice} \/\/ ''/er =~
      s/MODE\b/$o{mode} \/\/ 'static'/er;
}

# "agents" has more keys for those that are written on one line.
sub advised (%o) {
    my $policy = policy(%o);

    $policy =~ s/^  $_: \{\K/$o{agents}{$_}, /m for keys $o{agents}->%*;

    return mesh($policy, hooks => [$MODEL], workers => $o{workers} // 1);
}

sub model (@ways) { return mock->plan($MODEL, @ways) }

# A run's reply, once the model has had its say.
sub heeded ($gw, $route, %call) {
    return $gw->begin_at("/agent-api/v1/$route?advice=wait", body => {}, %call)
      ->reply;
}

sub idle ($gw) {
    return wait_until 'no case is with the model', sub {
        my $model = $gw->get('status')->{model};
        return !$model->{waiting} && !$model->{in_flight} && $model;
    };
}

sub details ($gw, $kind, %filter) {
    idle($gw);
    return [ map { $_->{detail} }
          $gw->events(type => "manager.advice.$kind", %filter) ];
}

# What a request says of its case.
sub case_of ($request) {
    return from_json(from_json($request->{body})->{messages}[1]{content});
}

sub agents_reached () {
    return join ' ', grep { $_ ne $MODEL } split ' ', reached;
}

# The writer refuses its next calls, and then answers.
sub refusals ($count) {
    return mock->plan(
        writer => ({ status => 422, body => { error => 'no tone' } }) x $count,
        { body => { text => 'Done.' } }
    );
}

1;
