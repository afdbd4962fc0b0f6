/* What the NVRTC wrapper appends to a cubin, so that the source goes wherever the cubin goes: the source and then each
 * compiler option, as terminated strings, and an empty string last.
 *
 * The driver is never told a cubin's length, so four unused bytes of the ELF header hold the attachment's offset. They
 * are zero in a cubin that has none. */
#pragma once

enum { EMU_ATTACHMENT_OFFSET_AT = 12 };
