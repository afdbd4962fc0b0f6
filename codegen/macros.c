#include "codegen/macros.h"

#include "codegen/tokens.h"

#include <stdlib.h>

/* A line is gathered apart from the output, since an #undef may have to go in front of it. */
typedef struct editor {
    kj_macros macros;
    kj_text *out, line;
    const char *copied; /* the source before this has been dealt with */
    long line_number;
    int template_depth; /* of angle brackets, in the parameters of a template */

    /* A bit for each macro: that the source has given a meaning so far, that it does anywhere, and that is hidden. */
    uint64_t declared, own, hidden;
} editor;

static const kj_macro *find(kj_macros macros, kj_token name)
{
    KJ_EACH (macro, macros)
        if (kj_token_is(name, macro->name))
            return macro;
    return NULL;
}

static uint64_t bit_of(const editor *e, const kj_macro *macro)
{
    return (uint64_t)1 << (macro - e->macros.items);
}

static bool ends_line(kj_token token)
{
    return *token.start == '\n' || !*token.start;
}

static void copy_to(editor *e, const char *end)
{
    kj_text_append(&e->line, e->copied, (size_t)(end - e->copied));
    e->copied = end;
}

/* Puts `text` in place of the source from `start` to `end`, whose newlines stay. */
static void replace(editor *e, const char *start, const char *end, const char *text)
{
    copy_to(e, start);
    kj_text_add(&e->line, "%s%s", *text ? " " : "", text);
    for (; e->copied < end; e->copied++)
        kj_text_append(&e->line, "\n", *e->copied == '\n');
}

/* A header may use for its own ends a name that the source declares only later, as CUB does BLOCK_THREADS. */
static void hide_from_header(editor *e)
{
    e->hidden = e->own & ~e->declared;
    KJ_EACH (macro, e->macros)
        if (e->hidden & bit_of(e, macro))
            kj_text_add(e->out, "#pragma push_macro(\"%s\")\n#undef %s\n#line %ld\n", macro->name, macro->name,
                        e->line_number);
}

static void reveal(editor *e)
{
    KJ_EACH (macro, e->macros)
        if (e->hidden & bit_of(e, macro))
            kj_text_add(e->out, "#pragma pop_macro(\"%s\")\n#line %ld\n", macro->name, e->line_number);
    e->hidden = 0;
}

/* Takes the token after the `#`, and gives the one that ends the line. */
static kj_token edit_directive(editor *e, const char *start, kj_token word)
{
    bool is_unroll = kj_token_is(word, "pragma") && kj_token_is(kj_token_after(word), "unroll");
    kj_token name = kj_token_after(is_unroll ? kj_token_after(word) : word), last = word, end = word;
    for (; !ends_line(end); end = kj_token_after(end))
        last = end;

    const kj_macro *macro = find(e->macros, name);
    if (macro && kj_token_is(word, "define")) {
        e->declared |= bit_of(e, macro);
        replace(e, name.end, last.end, macro->value);
    }
    if (kj_token_is(word, "include"))
        hide_from_header(e);
    if (macro && is_unroll && last.start == name.start && kj_same(macro->value, "0"))
        replace(e, start, last.end, "");
    if (kj_token_is(word, "line"))
        e->line_number = strtol(name.start, NULL, 10) - 1;
    return end;
}

/* The last token of the value that follows `equals`. */
static kj_token end_of_value(const editor *e, kj_token equals)
{
    kj_token last = equals;
    int depth = 0;
    for (kj_token next = kj_token_after(equals); *next.start; next = kj_token_after(next)) {
        depth += kj_token_is_among(next, "( [ {") - kj_token_is_among(next, ") ] }");
        if (depth < 0 || (depth == 0 && kj_token_is_among(next, e->template_depth ? ", >" : ", ;")))
            break;
        last = ends_line(next) ? last : next;
    }
    return last;
}

/* Gives the last token that it has dealt with. */
static kj_token edit_declaration(editor *e, const kj_macro *macro, kj_token before, kj_token name)
{
    kj_token next = kj_token_after(name);
    bool has_value = kj_token_is(next, "=") && (kj_token_is_word(before) || kj_token_is_among(before, ", {"));
    while (*next.start == '\n')
        next = kj_token_after(next);
    bool is_parameter = e->template_depth == 1 && kj_token_is_word(before) && kj_token_is_among(next, ", >");
    if (!has_value && !is_parameter)
        return name;
    e->declared |= bit_of(e, macro);
    kj_text_add(e->out, "#undef %s\n#line %ld\n", macro->name, e->line_number);
    if (!has_value)
        return name;

    kj_token last = end_of_value(e, next);
    replace(e, next.end, last.end, macro->value);
    return last;
}

static void follow_templates(editor *e, kj_token before, kj_token token)
{
    if (kj_token_is(token, "<") && (e->template_depth || kj_token_is(before, "template")))
        e->template_depth++;
    else if (kj_token_is(token, ">") && e->template_depth)
        e->template_depth--;
    else if (kj_token_is_among(token, "; {")) /* a comparison was taken for a bracket */
        e->template_depth = 0;
}

static void finish_line(editor *e, const char *end)
{
    copy_to(e, end);
    for (size_t i = 0; i < e->line.length; i++)
        e->line_number += e->line.data[i] == '\n';
    kj_text_append(e->out, e->line.length ? e->line.data : "", e->line.length);
    e->out->failed |= e->line.failed;
    e->line.length = 0;
    reveal(e);
}

/* Gives the macros that the source declares. */
static uint64_t edit(kj_text *out, kj_macros macros, uint64_t own, const char *source)
{
    KJ_SCRATCH(scratch);
    editor e = {.macros = macros, .out = out, .line.arena = &scratch, .copied = source, .line_number = 1, .own = own};
    kj_token before = {source, source};
    for (kj_token token = kj_token_at(source); *token.start; token = kj_token_after(token)) {
        if (kj_token_is(token, "#"))
            token = edit_directive(&e, token.start, kj_token_after(token));
        if (ends_line(token)) {
            finish_line(&e, token.end);
            continue;
        }
        const kj_macro *macro = find(macros, token);
        follow_templates(&e, before, token);
        before = token = macro ? edit_declaration(&e, macro, before, token) : token;
    }
    finish_line(&e, strchr(e.copied, '\0'));
    return e.declared;
}

void kj_macros_impose(kj_text *out, kj_macros macros, const char *source)
{
    KJ_SCRATCH(scratch);
    kj_text rehearsal = {.arena = &scratch};
    edit(out, macros, edit(&rehearsal, macros, 0, source), source);
}

void kj_macros_substitute(kj_text *out, kj_macros macros, const char *code)
{
    for (kj_token token = kj_token_at(code); *token.start; token = kj_token_after(token)) {
        const kj_macro *macro = find(macros, token);
        if (!macro)
            continue;
        kj_text_append(out, code, (size_t)(token.start - code));
        kj_text_add(out, "%s", macro->value);
        code = token.end;
    }
    kj_text_add(out, "%s", code);
}
