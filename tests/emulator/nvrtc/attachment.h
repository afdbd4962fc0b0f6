/* What the NVRTC wrapper appends to a cubin, so that the source goes wherever the cubin goes: the source, each compiler
 * option, an empty string, each name expression followed by its lowered name, and an empty string; all terminated.
 *
 * The driver is never told a cubin's length, so four unused bytes of the ELF header hold the attachment's offset. They
 * are zero in a cubin that has none. */
#pragma once

enum { EMU_ATTACHMENT_OFFSET_AT = 12 };
