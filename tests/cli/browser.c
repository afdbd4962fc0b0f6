#include "tests/cli/browser.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SCRIPT_BYTES = 2048, WINDOW_HEIGHT = 900, PIPE_DESCRIPTOR = 9 };

static process browser;
static FILE *replies;
static const char *session, *page_url;
static bool is_on_page, has_loaded;

bool has_browser(void)
{
    return system("command -v chromium >/dev/null") == 0;
}

/* ---- The protocol ---- */

static void notice(const json_t *event, const char *text)
{
    const char *method = string(event, "method");
    is_on_page |= kj_same(method, "Page.frameNavigated") && strstr(text, "file://");
    has_loaded |= kj_same(method, "Page.loadEventFired") && is_on_page; /* that of about:blank may come late */
    ck_assert_msg(!kj_same(method, "Runtime.exceptionThrown") && !kj_same(method, "Page.javascriptDialogOpening"),
                  "%.1500s", text);
    if (kj_same(method, "Network.requestWillBeSent")) {
        const char *url = string(json_object_get(json_object_get(event, "params"), "request"), "url");
        ck_assert_msg(kj_same(url, page_url) || kj_starts_with(url, "data:"), "the page asked for %.200s", url);
    }
}

/* The next message if it is a reply, or null if it is an event. */
static json_t *receive(void)
{
    char *text = NULL;
    size_t room;
    ck_assert_msg(getdelim(&text, &room, 0, replies) > 0, "Chromium has ended: %.1500s",
                  (const char *)contents(browser.err_path).data);
    json_t *message = document((result){"chromium", .out = text, .err = "", .out_bytes = strlen(text)});
    bool is_reply = json_object_get(message, "id");
    if (is_reply)
        ck_assert_msg(!json_object_get(message, "error"), "%.1500s", text);
    else
        notice(message, text);
    free(text);
    return is_reply ? json_object_get(message, "result") : NULL;
}

/* Takes over `params`. */
static json_t *call(const char *method, json_t *params)
{
    static int id;
    json_auto_t *request =
        json_pack("{si ss so* ss*}", "id", ++id, "method", method, "params", params, "sessionId", session);
    ck_assert(json_dumpfd(request, fileno(replies), 0) == 0 && write(fileno(replies), "", 1) == 1);
    json_t *reply;
    while (!(reply = receive()))
        continue;
    return reply;
}

static void launch(void)
{
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    ck_assert(replies = fdopen(fcntl(ends[0], F_DUPFD_CLOEXEC, PIPE_DESCRIPTOR + 1), "r"));
    int theirs = fcntl(ends[1], F_DUPFD_CLOEXEC, PIPE_DESCRIPTOR + 1);
    close(ends[0]);
    close(ends[1]);

    /* Its sandbox won't start as root or in most containers. No host name resolves, so it can reach nothing. */
    ck_assert_int_eq(dup2(theirs, PIPE_DESCRIPTOR), PIPE_DESCRIPTOR);
    browser = start("env HOME=\"$PWD\" chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage "
                    "--no-first-run --disable-background-networking --disable-component-update --no-proxy-server "
                    "--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile --remote-debugging-pipe "
                    "about:blank 3<&%d 4>&%d",
                    PIPE_DESCRIPTOR, PIPE_DESCRIPTOR);
    close(PIPE_DESCRIPTOR);
    close(theirs);
}

void browse(const char *path, int width)
{
    launch();
    const char *target = string(call("Target.createTarget", json_pack("{ss}", "url", "about:blank")), "targetId");
    session =
        string(call("Target.attachToTarget", json_pack("{ss sb}", "targetId", target, "flatten", 1)), "sessionId");
    call("Emulation.setDeviceMetricsOverride",
         json_pack("{si si si sb}", "width", width, "height", WINDOW_HEIGHT, "deviceScaleFactor", 1, "mobile", 0));
    call("Runtime.enable", NULL);
    call("Network.enable", NULL);
    call("Page.enable", NULL);

    char *absolute = realpath(path, NULL);
    page_url = kj_format(arena, "file://%s", absolute);
    free(absolute);
    is_on_page = has_loaded = false;
    call("Page.navigate", json_pack("{ss}", "url", page_url));
    while (!has_loaded)
        receive();
}

void close_browser(void)
{
    session = NULL;
    call("Browser.close", NULL);
    finish(browser);
    fclose(replies);
}

/* ---- Looking and acting ---- */

const char *evaluate(const char *format, ...)
{
    char expression[SCRIPT_BYTES];
    va_list args;
    va_start(args, format);
    kj_vprint(expression, sizeof expression, format, args);
    va_end(args);

    const char *script = kj_format(
        arena,
        "(async ($, $$) => String(await (%s)))(s => document.querySelector(s), s => [...document.querySelectorAll(s)])",
        expression);
    const json_t *value = json_object_get(
        call("Runtime.evaluate", json_pack("{ss sb}", "expression", script, "awaitPromise", 1)), "result");
    const char *failure = json_string_value(json_object_get(value, "description"));
    ck_assert_msg(!failure, "%s: %.1000s", expression, failure);
    return string(value, "value");
}

static void wait_for(const char *selector)
{
    enum { MAX_POLLS = 6000 };
    for (int polls = 0; kj_same(evaluate("$(`%s`)", selector), "null"); polls++) {
        ck_assert_msg(polls < MAX_POLLS, "nothing matches %s in: %.1500s", selector, evaluate("$('main').innerText"));
        pause_briefly();
    }
}

const char *texts(const char *selector)
{
    wait_for(selector);
    return evaluate("$$(`%s`).map(e => e.textContent.replaceAll('\\u00a0', ' ')).join('|')", selector);
}

void click(const char *selector)
{
    wait_for(selector);
    evaluate("$(`%s`).scrollIntoView({block: 'center'})", selector);
    double x = strtod(evaluate("(r => r.x + r.width / 2)($(`%s`).getBoundingClientRect())", selector), NULL);
    double y = strtod(evaluate("(r => r.y + r.height / 2)($(`%s`).getBoundingClientRect())", selector), NULL);
    for (int is_up = 0; is_up < 2; is_up++)
        call("Input.dispatchMouseEvent", json_pack("{ss sf sf ss si}", "type", is_up ? "mouseReleased" : "mousePressed",
                                                   "x", x, "y", y, "button", "left", "clickCount", 1));
}

void type_into(const char *selector, const char *text)
{
    click(selector);
    evaluate("$(`%s`).select()", selector);
    call("Input.insertText", json_pack("{ss}", "text", text));
}
