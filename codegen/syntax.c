#include "codegen/syntax.h"

static void follow_templates(kj_syntax *s, kj_token token)
{
    bool opens = kj_token_is(token, "<") && kj_token_is(s->last, "template");
    if (opens && !s->is_in_template) {
        s->is_in_template = true;
        s->template_braces = s->braces;
    }
    if (opens || s->angles)
        s->angles += kj_token_is(token, "<") - kj_token_is(token, ">");
    if (kj_token_is_among(token, "; {")) /* a comparison was taken for a bracket */
        s->angles = 0;
    if (kj_token_is_among(token, "; }") && s->braces <= s->template_braces)
        s->is_in_template = false;
}

static void follow_functions(kj_syntax *s, kj_token token)
{
    bool opens = kj_token_is(token, "{") && kj_token_is_among(s->last, ") const noexcept");
    if (opens && !s->is_in_function) {
        s->is_in_function = true;
        s->function_braces = s->braces - 1;
    }
    if (s->braces <= s->function_braces)
        s->is_in_function = false;

    if (opens || kj_token_is(token, ";"))
        s->is_constant = false;
    else if (!s->parentheses && kj_token_is_among(token, "const constexpr constant __constant enum"))
        s->is_constant = true;
}

void kj_syntax_follow(kj_syntax *syntax, kj_token token)
{
    syntax->braces += kj_token_is(token, "{") - kj_token_is(token, "}");
    syntax->parentheses += kj_token_is(token, "(") - kj_token_is(token, ")");
    if (kj_token_is_among(token, "; {") || syntax->parentheses < 0) /* the branches of an #if may open one each */
        syntax->parentheses = 0;
    follow_templates(syntax, token);
    follow_functions(syntax, token);
    syntax->last = token;
}

kj_reach kj_syntax_reach(const kj_syntax *syntax)
{
    return syntax->angles ? KJ_REACH_TEMPLATE : syntax->is_in_function ? KJ_REACH_FUNCTION : KJ_REACH_FILE;
}

bool kj_syntax_is_within(const kj_syntax *syntax, kj_reach reach)
{
    return reach == KJ_REACH_FILE || (reach == KJ_REACH_TEMPLATE ? syntax->is_in_template : syntax->is_in_function);
}
