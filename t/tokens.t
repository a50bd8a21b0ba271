# Token budgets.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::Mesh::Util qw(to_json);
use Test::More;

sub policy ($settings = '') {
    return <<"YAML";
mesh:
  token_budget: 1000
  backoff: {base: 1ms, max: 2ms}
  $settings
agents:
  lead: {can_call: [helper]}
  helper: {can_call: [model]}
  model: {idempotent: true}
YAML
}

sub json ($body, %more) {
    return { body => $body, type => 'application/json', %more };
}

sub events (@events) {
    return {
        type    => 'text/event-stream',
        chunked => 1,
        body    => join '',
        map { 'data: ' . (ref ? to_json($_) : $_) . "\n\n" } @events
    };
}

sub cost ($tokens, %more) { return { header => "Mesh-Tokens:$tokens", %more } }

sub spent ($gw, $session) {
    return $gw->settle->get("sessions/$session")->{tokens};
}

sub last_budget ($agent) {
    return (mock->headers($agent => 'Mesh-Budget'))[-1] =~ /tokens=(\d+)/
      ? $1
      : undef;
}

my %CHAT   = (usage => { prompt_tokens => 30, completion_tokens => 12 });
my %PLAIN  = (usage => { input_tokens  => 30, output_tokens     => 12 });
my %GEMINI = (
    usageMetadata => {
        promptTokenCount     => 30,
        candidatesTokenCount => 10,
        thoughtsTokenCount   => 2,
        totalTokenCount      => 42
    }
);
my %CACHED = (input_tokens => 10, cache_read_input_tokens => 20);

my %STYLES = (
    'chat'        => json(\%CHAT),
    'chat-stream' => events({ choices => [] }, \%CHAT, '[DONE]'),
    'responses'   => json(\%PLAIN),
    'responses-stream' =>
      events({ type => 'response.completed', response => \%PLAIN }),
    'anthropic'        => json({ usage => { %CACHED, output_tokens => 12 } }),
    'anthropic-stream' => events(
        {
            type    => 'message_start',
            message => { usage => { %CACHED, output_tokens => 1 } }
        },
        { type => 'message_delta', usage => { output_tokens => 5 } },
        { type => 'message_delta', usage => { output_tokens => 12 } },
        { type => 'message_stop' }
    ),
    'gemini'        => json(\%GEMINI),
    'gemini-stream' =>
      events({ usageMetadata => { totalTokenCount => 31 } }, \%GEMINI),
    'gzip'   => json(\%CHAT, gzip => 1),
    'large'  => json(\%CHAT, size => 5_000_000),
    'header' => json({ usage => { total_tokens => 7 } }, %{ cost(42) }),
);

scenario 'usage is read in each style' => sub {
    my $gw = gateway(policy => policy);

    for my $style (sort keys %STYLES) {
        mock->plan(model => $STYLES{$style});

        my $reply = $gw->call(model => session => $style);

        is $reply->verdict . ' ' . spent($gw, $style), '200 42', $style;
    }

    has [ $gw->events(session => 'chat', type => 'mesh.call.completed') ],
      [ { tokens => 42 } ], "a call's event has its tokens";

    mock->plan(model => json({ text => to_json(\%CHAT), data => \%CHAT }));
    $gw->call(model => session => 'quoted');

    is spent($gw, 'quoted'), 0, 'usage that a reply only quotes is not';
};

scenario 'a spent budget halts the session, through a restart' => sub {
    my $gw = gateway(policy => policy, workers => 2);

    mock->plan(model => cost(100, status => 503), cost(500));

    is $gw->call(model => session => 's')->verdict, 200, 'the first call';
    is spent($gw, 's'),                             600, 'pays for its retry';

    $gw->restart;

    is $gw->call(model => session => 's')->verdict, 200, 'the second passes';
    is last_budget('model'),                        400, 'with what is left';

    is_deeply [ map { $gw->call(model => session => 's')->verdict } 1, 2 ],
      [ '403 TokenBudgetExceeded', '403 SessionHalted' ], 'the third does not';
    has [ $gw->events(type => 'manager.escalated') ],
      [ { code => 'TokenBudgetExceeded', limit => 1000 } ], 'and escalates';

    $gw->post('sessions/s/resume', { tokens => 50 });

    is $gw->call(model => session => 's')->verdict, 200, 'a grant lifts it';
    is last_budget('model'), 50, 'by that much, whatever was overrun';
};

scenario "a hop may spend a share of its parent's" => sub {
    my $gw = gateway(policy => policy('child_budget_share: 0.5'));

    my $hold = sub ($agent, @call) {
        my $call = $gw->begin($agent, ask => "hold=$agent", @call);

        mock->await($agent);

        return ($call, (mock->headers($agent => 'Mesh-Context'))[-1]);
    };

    my ($lead,   $of_lead)   = $hold->(lead   => session => 's');
    my ($helper, $of_helper) = $hold->(helper => context => $of_lead);

    is last_budget('lead'),   1000, 'an entry call has it all';
    is last_budget('helper'), 500,  'a hop has half';

    mock->plan(model => cost(300));

    for my $share (250, 100) {
        $gw->call(model => context => $of_helper);
        is last_budget('model'), $share, "and its own calls $share";
    }

    my $refusal = $gw->call(model => context => $of_helper);

    is $refusal->verdict, '403 TokenBudgetExceeded', 'until that is spent';
    like $refusal->json->{detail}, qr/child_budget_share/, 'which it is told';

    mock->release('helper');
    $helper->reply;
    mock->plan(helper => '');

    is $gw->call(helper => context => $of_lead)->verdict, 200,
      'the session goes on';
    is last_budget('helper'), 200, 'with half of the rest';

    mock->release('lead');
    $lead->reply;
};

scenario 'observe mode counts, and refuses nothing' => sub {
    my $gw = gateway(policy => policy, agents => 'mesh_mode observe;');

    mock->plan(model => cost(1000));

    is $gw->call(model => session => 's')->verdict, 200, "call $_" for 1, 2;
    has [ $gw->settle->events(type => 'mesh.call.refused') ],
      [ { code => 'TokenBudgetExceeded' } ], 'the second is on record';
};

done_testing;
