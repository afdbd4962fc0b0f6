/* Changing what the code under test finds around it. */
#pragma once

/* Leaves no OpenCL platform, CUDA device or C compiler, for this process and those that it starts. */
void hide_devices(void);

/* Gives all that was written to standard error between the two calls. */
void capture_stderr(void);
const char *captured_stderr(void);
