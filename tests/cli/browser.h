/* Headless Chromium, driven through the pipe of its DevTools protocol. It ends with the test. */
#pragma once

#include "tests/cli/user.h"

bool has_browser(void);

/* Shows a file of the test's folder in a window of this width, and waits until it has loaded. */
void browse(const char *path, int width);
void close_browser(void);

/* The value of a JavaScript expression, awaited, as a string. `$(selector)` and `$$(selector)` find one element and
 * all. The test fails if this or the page's own code throws, or if the page asks for anything but itself. */
KJ_PRINTF(1) const char *evaluate(const char *format, ...);

/* The text of every element that matches, with `|` between them, once there is one. */
const char *texts(const char *selector);

/* With the mouse and the keyboard, as a user does. */
void click(const char *selector);
void type_into(const char *selector, const char *text);
