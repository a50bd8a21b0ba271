package Test::Mesh::Model;

# The mock as a model's provider: replies and errors in the forms that the
# providers document, as ways for mock->plan.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Exporter qw(import);

use Test::Mesh::Util qw(to_json);

our @EXPORT = qw(completion advice provider_error);

my %ERRORS = (
    'OpenAI, a bad key' => [
        401,
        {
            error => {
                message => 'Incorrect API key provided: sk-leaked.',
                type    => 'invalid_request_error',
                param   => undef,
                code    => 'invalid_api_key',
            }
        }
    ],
    'OpenAI, no quota' => [
        429,
        {
            error => {
                message => 'The quota is spent.',
                type    => 'insufficient_quota',
                param   => undef,
                code    => 'insufficient_quota',
            }
        }
    ],
    'Anthropic, a rate limit' => [
        429,
        {
            type  => 'error',
            error => { type => 'rate_limit_error', message => 'Too fast.' }
        },
        'Retry-After:120'
    ],
    'Anthropic, overloaded' => [
        529,
        {
            type  => 'error',
            error => { type => 'overloaded_error', message => 'Overloaded' }
        }
    ],
    'Google, a rate limit' => [
        429,
        [
            {
                error => {
                    code    => 429,
                    message => 'Too fast.',
                    status  => 'RESOURCE_EXHAUSTED',
                    details => [
                        {
                            '@type' =>
                              'type.googleapis.com/google.rpc.RetryInfo',
                            retryDelay => '120s'
                        }
                    ],
                }
            }
        ]
    ],
    'DeepSeek, no balance' =>
      [ 402, { error => { message => 'Insufficient Balance' } } ],
);

sub provider_error ($name) {
    my ($status, $body, @headers) = $ERRORS{$name}->@*;

    return { status => $status, body => $body, header => \@headers };
}

# "ending" is its finish_reason, and the rest are more members of its message.
sub completion ($content, %more) {
    my $ending = delete $more{ending} // 'stop';

    return {
        body => {
            id      => 'chatcmpl-1',
            object  => 'chat.completion',
            created => 1_767_225_600,
            model   => 'judge-1',
            choices => [
                {
                    index   => 0,
                    message =>
                      { role => 'assistant', content => $content, %more },
                    finish_reason => $ending,
                }
            ],
            usage => {
                prompt_tokens     => 300,
                completion_tokens => 20,
                total_tokens      => 320
            },
        }
    };
}

# A sure answer.  With "hold", it waits for that latch.
sub advice ($decision, %more) {
    my @hold = exists $more{hold} ? delete %more{hold} : ();
    my $text = to_json({ decision => $decision, confidence => 0.9, %more });

    return { completion($text)->%*, @hold };
}

1;
