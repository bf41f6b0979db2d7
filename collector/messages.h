/* What a process tells the aggregator besides events: its communicators, and the data of other
 * modes. The messages of one subject reach the trace whole and in order, as the content of blocks
 * that trace_visit_extras gives. Any thread may call these. */
#pragma once

#include "trace/block.h"

enum { SUBJECT_COMMS = 0, SUBJECT_LIMIT = 8, MESSAGE_LIMIT = 32 << 10 };

/* `subject` is SUBJECT_COMMS or an enum extra_subject. If the aggregator does not keep up, up to
 * 16 MiB wait in the process; past that a message is lost, and the result is false. */
bool message_send(unsigned subject, const void *data, size_t size);

/* Moves what waits in the process to the shared memory, as far as it fits. */
void messages_flush(void);
