# Escalations reach webhooks, people and chat channels, as plain text.  The
# providers are mocks, which answer as their documentation says.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

my @PROVIDERS = qw(slack discord teams telegram);

my %TAKEN = (
    slack    => { body   => '{"ok":true,"channel":"C1","ts":"1.000006"}' },
    discord  => { status => 204, body => '' },
    teams    => { status => 202, body => '' },
    telegram => { body   => '{"ok":true,"result":{"message_id":7}}' },
);

my $HOSTILE = join "\n", qq("}, "a": 'b' \\ {{reason}} {{x}} Zo\x{eb}),
  '<!channel> <@U1> @everyone &amp; <b>bold</b>',
  '# *big* _a_ `b` ||c|| [d](https://evil.example)', '- 1. {{DATE(2026)}}';

sub policy (@targets) {
    return <<~'YAML' . join '', map { "      - {$_}\n" } @targets;
        entry_points:
          - {name: ticket, target: writer}
          - {name: pay, target: payments}
        mesh: {max_chain_events: 1}
        agents:
          writer: {can_call: [critic]}
          critic: {can_call: [writer]}
          senior: {agent_type: human, skill: support}
          payments:
            review:
              - {name: huge, when: amount > 99, hold: 0, priority: P1}
              - {name: large, when: amount > 9, hold: 0, skill: finance}
              - {name: any, hold: 0, priority: P3}
        manager:
          escalation:
            targets:
        YAML
}

sub channel ($provider, $more = '') {
    return "type: channel, provider: $provider, channel_id: C1, $more";
}

sub run_away ($gw, $session, @options) {
    return $gw->call(
        writer => session => $session,
        ask    => 'call=critic,writer',
        @options
    );
}

sub bodies ($name, $count = 1) {
    return map { from_json($_->{body}) } mock->await($name, $count);
}

sub outcomes ($gw) {
    $gw->await_events(1, type => 'manager.escalated');

    return [ sort { "@$a{qw(rule type)}" cmp "@$b{qw(rule type)}" }
          $gw->drain_outbox->events(type => 'manager.escalation.*') ];
}

sub every_target () {
    my $template = '"Note: {{note}}"';

    mock->plan($_ => $TAKEN{$_}) for @PROVIDERS;

    return gateway(
        hooks  => [ 'oncall', @PROVIDERS ],
        policy => policy(
            "type: webhook, connection: oncall, payload_template: [$template]",
            map { channel($_, "message_template: $template") } @PROVIDERS
        ),
    );
}

sub arrives_as_text ($gw) {
    is_deeply [ bodies('oncall') ], [ ["Note: $HOSTILE"] ], 'at a webhook';

    has + (bodies('slack'))[0],
      {
        channel => 'C1',
        text    => 'Note: ' . $HOSTILE =~ s/&/&amp;/gr =~ s/</&lt;/gr =~
          s/>/&gt;/gr,
        mrkdwn       => 'false',
        parse        => 'none',
        link_names   => 'false',
        unfurl_links => 'false',
      },
      'at Slack, with its three entities and no parsing';

    my ($discord) = bodies('discord');

    is $discord->{content} =~ s/\\([^\w\s]|_)/$1/gr, "Note: $HOSTILE",
      'at Discord, once its backslashes are read';
    unlike $discord->{content} =~ s/\\.//gr, qr{[*_`|<>\[\]@]|://|^[#-]}m,
      'which leave no markup';
    is_deeply $discord->{allowed_mentions}, { parse => [] }, 'nor a mention';

    my ($block) = (bodies('teams'))[0]{attachments}[0]{content}{body}->@*;

    has $block,
      {
        type    => 'RichTextBlock',
        inlines => [
            {
                type => 'TextRun',
                text => 'Note: ' . $HOSTILE =~ s/DATE/\x{2060}DATE/r
            }
        ]
      },
      'at Teams, in a run that has no Markdown';
    has + (bodies('telegram'))[0],
      { chat_id => 'C1', text => "Note: $HOSTILE", parse_mode => undef },
      'at Telegram, with no parse_mode';
    has outcomes($gw), [ ({ type => 'manager.escalation.delivered' }) x 5 ],
      'and each has taken it';

    return;
}

scenario "a capped call's handoff arrives as plain text" => sub {
    my $gw = every_target;

    run_away($gw, 'one', body => { note => $HOSTILE });
    arrives_as_text($gw);
};

scenario "so does a reviewed call's" => sub {
    my $gw = every_target;

    $gw->call(payments => body => { amount => 1, note => $HOSTILE });
    arrives_as_text($gw);
};

scenario "and an agent's own reason, with no template" => sub {
    my $gw = gateway(
        hooks  => [qw(oncall slack)],
        policy => policy('type: webhook, connection: oncall', channel('slack')),
    );

    mock->plan(slack => $TAKEN{slack});
    $gw->api(
        POST => 'escalate',
        [ 'Mesh-Context' => $gw->context_of('writer') ],
        { reason => $HOSTILE, priority => 'P1' }
    );

    has [ bodies('oncall') ],
      [ { reason => 'HelpRequested', priority => 'P1', message => $HOSTILE } ],
      'at a webhook';
    like + (bodies('slack'))[0]{text},
      qr/^P1 HelpRequested, [^<]*\n&lt;!channel&gt; [^<]*$/, 'at Slack';
};

scenario 'filters choose among the targets' => sub {
    my $gw = gateway(
        hooks  => [qw(all pager finance second)],
        policy => policy(
            map { "type: webhook, connection: $_" } 'all',
            'pager, priorities: P1',
            'finance, skills: [finance]',
            'second, tiers: [2, 3]'
          )
          . "  sla: {P1: 1s}\n",
    );

    my @tickets =
      map {
        $gw->call(payments => body => { amount => $_ })->header('Mesh-Ticket')
      } 1, 10, 100;
    my ($large) = $gw->inbox(skill => 'finance');

    has [ bodies('second') ], [ { reason => 'Overdue', tier => 2 } ],
      'a later tier hears of what is overdue';
    has [ bodies('finance') ],
      [
        {
            reason   => 'ReviewRequested',
            priority => 'P2',
            item     => $large->{id},
            kind     => 'pause',
            skill    => 'finance',
            tier     => 1,
            deadline => $large->{deadline},
            rule     => 'large',
            message  => $large->{reason},
        }
      ],
      'a skill hears of its own';
    is_deeply [ keys tally(map { $_->{rule} } bodies(pager => 2))->%* ],
      ['huge'],
      'and a priority too';

    my $sent = join '', map { $_->{body} } mock->await(all => 4);

    unlike $sent, qr/\Q$_/, 'no target sees a ticket' for @tickets;
};

scenario 'a person is given the escalation, and grants more hops' => sub {
    my $gw = gateway(policy =>
          policy('type: human_agent, agent: senior, entry_point: requests'));

    my $context = $gw->context_of(writer => session => 'one');
    my @hop     = (critic => context => $context);

    is_deeply [ map { $gw->call(@hop)->status } 1, 2 ], [ 200, 508 ],
      'the cap is met';

    my $item = $gw->await_item;

    has $item,
      {
        kind        => 'escalation',
        code        => 'ChainCapExceeded',
        priority    => 'P2',
        session     => 'one',
        assignee    => 'senior',
        entry_point => 'requests',
        skill       => 'support',
        agent_chain => [qw(writer critic)],
        reason      => qr/^Session one was halted/,
      },
      'the item is theirs';
    is $gw->decide($item, approve => hops => 2)->status, 200, 'they answer';
    is_deeply [ map { $gw->call(@hop)->status } 1 .. 3 ], [ 200, 200, 508 ],
      'and the session has two more hops';
    is scalar($gw->await_inbox(2)), 2, 'before it asks again';
};

scenario 'a refusal is given up at once, and said' => sub {
    my $gw = every_target;

    mock->plan(slack => { body => '{"ok":false,"error":"channel_not_found"}' });
    mock->plan(
        discord => {
            status => 404,
            body   => '{"message":"Unknown Webhook","code":10015}'
        }
    );
    mock->plan(
        teams => { body => 'Microsoft Teams endpoint returned HTTP error 413' }
    );
    mock->plan(
        telegram => {
            status => 400,
            body   => '{"ok":false,"description":"chat not found\nmesh: x"}'
        }
    );

    run_away($gw, 'one');

    my $given_up = 'manager.escalation.abandoned';

    has outcomes($gw),
      [
        { type => $given_up, detail => 'discord refused it: Unknown Webhook' },
        { type => 'manager.escalation.delivered' },
        { type => $given_up, detail => 'slack refused it: channel_not_found' },
        { type => $given_up, detail => 'teams refused it: HTTP error 413' },
        { type => $given_up, detail => qr/: chat not found\?mesh: x$/ },
      ],
      'the events have the cause';
    is mock->count($_), 1, "$_ was asked once" for @PROVIDERS;
    like $gw->error_log,
      qr/\[error\].* channel "slack", .*channel_not_found.* given up/,
      'and so has the error log';
};

scenario 'what may pass is tried again, after the time asked for' => sub {
    my $gw = every_target;

    my %limited = (
        slack => {
            status => 429,
            header => 'Retry-After: 2',
            body   => '{"ok":false,"error":"ratelimited"}'
        },
        discord => { status => 429, body => '{"retry_after":2.0001}' },
        teams => { body => 'Microsoft Teams endpoint returned HTTP error 429' },
        telegram => {
            status => 429,
            body   => '{"ok":false,"parameters":{"retry_after":2}}'
        },
    );

    mock->plan($_ => $limited{$_}, $TAKEN{$_}) for @PROVIDERS;
    run_away($gw, 'one');

    for my $provider (@PROVIDERS) {
        my ($first, $again) = mock->await($provider, 2);

        is $again->{body}, $first->{body}, "$provider gets it again";
        cmp_ok $again->{time} - $first->{time}, '>', 1.9, 'no sooner'
          if $provider ne 'teams';
    }

    is_deeply [ map { $_->{type} =~ s/.*\.//r } outcomes($gw)->@* ],
      [ qw(delayed delivered), 'delivered', qw(delayed delivered) x 3 ],
      'and takes it';
};

scenario "Slack's word counts, and not its status" => sub {
    my $gw = gateway(
        workers => 2,
        hooks   => [qw(slack other)],
        policy  =>
          policy(channel('slack'), channel(slack => 'connection: other')),
    );

    mock->plan(
        slack => { body => '{"ok":false,"error":"ratelimited"}' },
        { $TAKEN{slack}->%*, size => 100_000, chunked => 1 }
    );
    mock->plan(other => $TAKEN{slack});
    run_away($gw, $_) for qw(one two);

    my @other = mock->await(other => 2);

    cmp_ok $other[1]{time} - $other[0]{time}, '>', 0.5,
      'a channel gets its messages apart';
    like from_json($other[0]{body})->{text},
      qr/^P2 ChainCapExceeded, .*session one.*\nSession one was halted/,
      'with no template, they say what happened';
    has [ grep { $_->{rule} eq 'slack' } outcomes($gw)->@* ],
      [
        { type => 'manager.escalation.delayed', detail => 'ratelimited' },
        ({ type => 'manager.escalation.delivered' }) x 2
      ],
      '"ok": false under 200 is a failure, and a long reply is read';
};

scenario 'a channel needs its connection' => sub {
    my $gw = unstarted_gateway(
        policy => policy(channel(slack => 'connection: nowhere')));

    has [ $gw->expect_in_log(qr/\[emerg\]/)->check ],
      [ 1, qr/mesh\.yaml:17:\d+: no location offers the connection "nowhere"/ ],
      'one that the file names must be there';

    $gw->change(
        hooks  => ['oncall'],
        policy => policy(channel('slack'), 'type: webhook, connection: oncall')
    );

    has [ $gw->check ],
      [ 0, qr/\[warn\].*mesh\.yaml:17:\d+: this channel is not enforced/ ],
      "without the provider's own, a LeafMesh file loads with a warning";

    run_away($gw->start, 'one');

    has outcomes($gw),
      [ { rule => 'oncall', type => 'manager.escalation.delivered' } ],
      'and only the other targets are told';
};

done_testing;
