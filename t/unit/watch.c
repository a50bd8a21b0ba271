#include <stdio.h>
#include <stdlib.h>

#include "unit_test.h"

#include "base/buf.h"
#include "wire/watch.h"


#define HTTP MESH_DIALECT_HTTP
#define A2A  MESH_DIALECT_A2A
#define MCP  MESH_DIALECT_MCP

#define NONE       MESH_REPORT_NONE
#define FAILED     MESH_REPORT_FAILED
#define REJECTED   MESH_REPORT_REJECTED
#define TOOL_ERROR MESH_REPORT_TOOL_ERROR

#define SEVEN "{'usage':{'total_tokens':7}}"
#define MOST  UINT32_MAX


/* Samples are written with single quotes, which stand for double ones. */
static mesh_findings_t
watch_cut(mesh_dialect_t dialect, bool events, const char *sample, size_t first,
          size_t step)
{
    char           *piece;
    size_t          at, i, len, n;
    mesh_watch_t   *watch;
    mesh_findings_t findings;

    watch = test_malloc(mesh_watch_size());
    mesh_watch_init(watch, dialect, events);
    len = strlen(sample);

    for (at = 0; at < len; at += n) {
        n = mesh_min(at == 0 ? first : step, len - at);
        piece = malloc(n);
        assert_non_null(piece);

        for (i = 0; i < n; i++) {
            piece[i] = (char) (sample[at + i] == '\'' ? '"' : sample[at + i]);
        }

        mesh_watch_feed(watch, (mesh_str_t){ n, piece });
        free(piece);
    }

    findings = *mesh_watch_findings(watch);
    test_free(watch);

    return findings;
}


static void
check(mesh_dialect_t dialect, bool events, const char *sample,
      mesh_findings_t expected)
{
    size_t          cut;
    mesh_findings_t got;

    for (cut = 0; cut <= strlen(sample); cut++) {
        got = cut == 0 ? watch_cut(dialect, events, sample, 1, 1)
                       : watch_cut(dialect, events, sample, cut, SIZE_MAX);

        if (got.report != expected.report || got.final != expected.final
            || (got.detail.len > 0) != (got.report != NONE)
            || memcmp(&got.usage, &expected.usage, sizeof(got.usage)) != 0)
        {
            fail_msg("%s\ncut at %zu: report %d, final %d, usage %u %u %u %u",
                     sample, cut, got.report, got.final, got.usage.input,
                     got.usage.output, got.usage.cached, got.usage.total);
        }
    }
}


/* As a reply of its own, and as the only event of a stream. */
static void
check_both(mesh_dialect_t dialect, const char *json, mesh_findings_t expected)
{
    char event[1024];

    assert_in_range(snprintf(event, sizeof(event), "data: %s\n\n", json), 1,
                    sizeof(event) - 1);
    check(dialect, true, event, expected);

    expected.final = false;
    expected.report = dialect == HTTP ? NONE : expected.report;
    check(dialect, false, json, expected);
}


static mesh_findings_t
used(uint32_t input, uint32_t output, uint32_t cached, uint32_t total)
{
    return (mesh_findings_t){ .usage = { input, output, cached, total } };
}


static mesh_findings_t
ended(mesh_findings_t findings)
{
    findings.final = true;

    return findings;
}


static mesh_findings_t
ends(mesh_report_t report)
{
    return (mesh_findings_t){ .report = report, .final = true };
}


static mesh_findings_t
nothing(void)
{
    return used(0, 0, 0, 0);
}


static void
reads_whole_replies(void **state)
{
    check_both(HTTP,
               "{'choices':[{'message':{'content':'hi'}}],'usage':{"
               "'prompt_tokens':10,'completion_tokens':5,'total_tokens':15,"
               "'prompt_tokens_details':{'cached_tokens':4},"
               "'completion_tokens_details':{'reasoning_tokens':2}}}",
               used(10, 5, 4, 15));
    check_both(HTTP,
               "{'error':null,'usage':{'input_tokens':10,'output_tokens':5,"
               "'input_tokens_details':{'cached_tokens':4},'total_tokens':15}}",
               used(10, 5, 4, 15));
    check_both(HTTP,
               "{'type':'message','usage':{'input_tokens':10,'output_tokens':5,"
               "'cache_creation_input_tokens':20,'cache_read_input_tokens':4}}",
               used(34, 5, 4, 39));
    check_both(HTTP,
               "{'usage':{'prompt_tokens':14,'cache_read_input_tokens':4}}",
               used(14, 0, 4, 14));
    check_both(HTTP,
               "{'usageMetadata':{'promptTokenCount':10,'thoughtsTokenCount':3,"
               "'candidatesTokenCount':5,'toolUsePromptTokenCount':1,"
               "'cachedContentTokenCount':4,'totalTokenCount':19}}",
               used(11, 8, 4, 19));
    check(HTTP, false,
          "\xef\xbb\xbf [ { 'usageMetadata' : { 'promptTokenCount' : 90 } } ,\n"
          "{'usageMetadata':{'totalTokenCount':7}},{'usageMetadata':{}}]",
          used(0, 0, 0, 7));
    check_both(HTTP, "{'\\u0075sage':{'total\\u005Ftokens':7}}",
               used(0, 0, 0, 7));
}


static void
reads_streams(void **state)
{
    check(HTTP, true,
          "data: {'choices':[{'delta':{'content':'a'}}],'usage':null}\n\n"
          "data: {'usage':{'prompt_tokens':9,'completion_tokens':2}}\n\n"
          "data: [DONE]\n\n",
          ended(used(9, 2, 0, 11)));
    check(HTTP, true,
          "data: {'type':'response.created','response':{'usage':null}}\n\n"
          "data: {'type':'response.completed','response':{'error':null,"
          "'usage':{'input_tokens':9,'output_tokens':2}}}\n\n",
          ended(used(9, 2, 0, 11)));
    check(HTTP, true,
          "event: message_start\ndata: {'type':'message_start','message':{"
          "'usage':{'input_tokens':9,'cache_read_input_tokens':100,"
          "'output_tokens':1}}}\n\n"
          "data: {'type':'message_delta','usage':{'output_tokens':4}}\n\n"
          "data: {'type':'message_delta','usage':{'output_tokens':6,"
          "'input_tokens':null}}\n\n"
          "data: {'type':'message_stop'}\n\n",
          ended(used(109, 6, 100, 115)));
    check(HTTP, true,
          "data: {'usageMetadata':{'promptTokenCount':12}}\r\n\r\n"
          "data: {'usageMetadata':{'promptTokenCount':9,"
          "'candidatesTokenCount':2}}\r\n\r\n",
          used(9, 2, 0, 11));
}


static void
reads_every_framing(void **state)
{
    check(HTTP, true,
          "\xef\xbb\xbf"
          "data:[DONE]\r\r",
          ends(NONE));
    check(HTTP, true, ": hi\r\nid: 1\r\ndata: [DONE]\r\n\r\n", ends(NONE));
    check(HTTP, true,
          "data: {'usage':\r\n: }\r\ndata\r\ndata:{'total_tokens':7\r\n"
          "data: }}\r\n\r\n",
          used(0, 0, 0, 7));
    check(HTTP, true, "data: {'cut':'short\n\n\ndata: [DONE]\n\n", ends(NONE));

    check(HTTP, true, "data: [DONE]\n", nothing());
    check(HTTP, true, "data: [DONE]\r\n", nothing());
    check(HTTP, true, ": data: [DONE]\n\ndatas: [DONE]\n\ndat: [DONE]\n\n",
          nothing());
    check(HTTP, true, "data: it said " SEVEN "\n\n", nothing());
}


static void
takes_only_counts(void **state)
{
    check_both(HTTP,
               "{'usage':{'prompt_tokens':-1,'input_tokens':1.5,"
               "'output_tokens':1e3,'total_tokens':'7','completion_tokens':"
               "11111111111111111111111111111111111111111111111111.50}}",
               nothing());
    check_both(HTTP,
               "{'usage':{'input_tokens':4294967296,'output_tokens':"
               "11111111111111111111111111111111111111111111111111}}",
               used(MOST, MOST, 0, MOST));
}


static void
keeps_to_exact_paths(void **state)
{
    check_both(HTTP, "{'choices':[" SEVEN "],'a':" SEVEN ",'[]':" SEVEN "}",
               nothing());
    check_both(HTTP, "{'usage':[{'total_tokens':7}],'message':[" SEVEN "]}",
               nothing());
    check_both(HTTP, "{'a':'\\',\\'usage\\':{\\'total_tokens\\':7}'}",
               nothing());
    check_both(HTTP,
               "{'a':'}\\\\','b':[[{'c':'\\\\\\']'}]],'':1,"
               "'type':'a string that is longer than any\\' that \\'is kept',"
               "'a key that is longer than any that is ever kept':" SEVEN ","
               "'usage':{'total_tokens':3}}",
               used(0, 0, 0, 3));
    check_both(A2A,
               "{'result':{'history':[{'kind':'message','metadata':" SEVEN "}],"
               "'artifacts':[{'parts':[{'data':{'status':{'state':'failed'},"
               "'metadata':" SEVEN "}}]}],'metadata':{'error':{}}}}",
               nothing());
    check_both(MCP,
               "{'result':{'content':[{'isError':true,'_meta':" SEVEN "}],"
               "'structuredContent':" SEVEN "}}",
               ends(NONE));
}


static void
reads_usage_in_metadata(void **state)
{
    mesh_findings_t seven = used(0, 0, 0, 7);

    check_both(A2A, "{'result':{'metadata':" SEVEN "}}", seven);
    check_both(A2A, "{'result':{'task':{'metadata':" SEVEN "}}}", seven);
    check_both(A2A, "{'task':{'status':{'message':{'metadata':" SEVEN "}}}}",
               seven);
    check_both(A2A, "{'statusUpdate':{'metadata':" SEVEN "}}", seven);
    check_both(A2A, "{'artifactUpdate':{'metadata':" SEVEN "}}", seven);
    check_both(A2A, "{'message':{'metadata':" SEVEN "}}", ended(seven));
    check_both(A2A, SEVEN, seven);
    check_both(MCP, "{'result':{'_meta':" SEVEN "}}", ended(seven));
    check_both(HTTP, "{'result':{'_meta':" SEVEN "}}", nothing());
}


static void
judges_a2a(void **state)
{
    check_both(A2A, "{'result':{'kind':'task','status':{'state':'failed'}}}",
               ends(FAILED));
    check_both(A2A, "{'task':{'status':{'state':'TASK_STATE_FAILED'}}}",
               ends(FAILED));
    check_both(A2A, "{'result':{'statusUpdate':{'status':{'state':4}}}}",
               ends(FAILED));
    check_both(A2A, "{'result':{'status':{'state':'rejected'}}}",
               ends(REJECTED));
    check_both(A2A, "{'task':{'status':{'state':'TASK_STATE_CANCELED'}}}",
               ends(REJECTED));
    check_both(A2A, "{'task':{'status':{'state':'TASK_STATE_CANCELLED'}}}",
               ends(REJECTED));

    check_both(A2A, "{'error':{'code':-32603}}", ends(FAILED));
    check_both(A2A, "{'error':{'code':-32006}}", ends(FAILED));
    check_both(A2A, "{'error':{'code':500}}", ends(FAILED));
    check_both(A2A, "{'code':-32603,'message':'no'}", ends(FAILED));
    check_both(A2A, "{'code':-32001,'message':'no'}", ends(REJECTED));
    check_both(A2A, "{'error':{'code':-32602,'data':{'code':-32603}}}",
               ends(REJECTED));

    check_both(A2A, "{'result':{'status':{'state':'completed'}}}", ends(NONE));
    check_both(A2A, "{'result':{'kind':'message'},'error':null}", ends(NONE));
    check_both(A2A, "{'result':{'message':{}}}", ends(NONE));
    check_both(A2A, "{'statusUpdate':{'final':true}}", ends(NONE));
    check_both(A2A,
               "{'result':{'status':{'state':'input-required'},"
               "'kind':'status-update'}}",
               ends(NONE));
    check_both(A2A,
               "{'statusUpdate':{'status':{"
               "'state':'TASK_STATE_AUTH_REQUIRED'}}}",
               ends(NONE));

    check_both(A2A, "{'result':{'status':{'state':'input-required'}}}",
               nothing());
    check_both(A2A,
               "{'result':{'kind':'status-update','final':false,'status':{"
               "'state':'working','message':{'kind':'message'}}}}",
               nothing());
    check(A2A, true, "data: {'error':{'code':-32603}}\n", nothing());
}


static void
judges_mcp(void **state)
{
    check_both(MCP, "{'id':1,'result':{'isError':false}}", ends(NONE));
    check_both(MCP, "{'id':1,'result':{'isError':true}}", ends(TOOL_ERROR));
    check_both(MCP, "{'id':1,'error':{'code':-32603}}", ends(FAILED));
    check_both(MCP, "{'id':1,'error':{'code':-32006}}", ends(REJECTED));
    check_both(MCP, "{'id':1,'error':{},'method':'ping'}", nothing());
    check(MCP, true,
          "id: 0\ndata:\n\n"
          "data: {'method':'notifications/message','params':{'error':{}}}\n\n"
          "event: message\ndata: {'id':1,'result':{}}\n\n"
          "data: {'id':2,'error':{'code':-32603}}\n\n",
          ends(NONE));
}


static void
judges_providers_only_in_streams(void **state)
{
    check_both(HTTP, "{'error':{'code':'server_error'}}", ends(FAILED));
    check_both(HTTP, "{'type':'response.failed'}", ends(FAILED));
    check_both(HTTP, "{'type':'error'}", ends(FAILED));
    check_both(HTTP, "{'error':'','delta':{'type':'error'}}", nothing());
}


static void
takes_any_size_and_depth(void **state)
{
    size_t     i;
    mesh_buf_t buf = { 0 };

    assert_in_range(mesh_watch_size(), 1, 512);

    mesh_buf_add_text(&buf, "data: {'message':");

    for (i = 0; i < 200000; i++) {
        mesh_buf_add_text(&buf, i < 100000 ? "['a\\'b'," : "0]");
    }

    mesh_buf_add_text(&buf, ",'usage':{'total_tokens':7}}\n\n");
    mesh_buf_add(&buf, "", 1);
    assert_false(buf.failed);

    assert_int_equal(watch_cut(HTTP, true, buf.data, 5, 9001).usage.total, 7);

    mesh_buf_free(&buf);
}


/* However it is damaged, a reply says the same wherever it is cut. */
static void
takes_any_bytes(void **state)
{
    char        sample[128];
    size_t      at;
    const char *c;
    const char  whole[] = "data: {'a':[1,'\\u0041'],'result':{'status':{"
                          "'state':'failed'},'metadata':" SEVEN "}}\n\n";

    for (at = 0; at < sizeof(whole) - 1; at++) {
        for (c = "{}[],'\\\r"; *c != '\0'; c++) {
            memcpy(sample, whole, sizeof(whole));
            sample[at] = *c;

            check(A2A, true, sample, watch_cut(A2A, true, sample, 1, 1));
        }
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_whole_replies),
        cmocka_unit_test(reads_streams),
        cmocka_unit_test(reads_every_framing),
        cmocka_unit_test(takes_only_counts),
        cmocka_unit_test(keeps_to_exact_paths),
        cmocka_unit_test(reads_usage_in_metadata),
        cmocka_unit_test(judges_a2a),
        cmocka_unit_test(judges_mcp),
        cmocka_unit_test(judges_providers_only_in_streams),
        cmocka_unit_test(takes_any_size_and_depth),
        cmocka_unit_test(takes_any_bytes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
