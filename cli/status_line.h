/* One line of progress on standard error, drawn over and over if that is a terminal. */
#pragma once

#include "base/text.h"

typedef struct kj_status_line {
    bool is_shown;
    double drawn_at_ms; /* 0 if it is clear */
} kj_status_line;

kj_status_line kj_status_line_open(void);

/* Whether it is shown, and has stood long enough to be drawn again. */
bool kj_status_line_is_due(const kj_status_line *line);

/* A narrow terminal cuts off the end. */
void kj_status_line_draw(kj_status_line *line, const kj_text *text);
void kj_status_line_clear(kj_status_line *line);

/* As 1:02:03, or 2:03. */
void kj_text_add_clock(kj_text *text, double ms);
