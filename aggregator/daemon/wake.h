/* Threads, and how they get the main one's attention. */
#pragma once

/* Detached. Ends the aggregator if it cannot: the ranks then carry on without it. */
void start_thread(void *(*run)(void *));

/* The descriptor becomes readable after wake_main. */
int wake_descriptor(void);
void wake_main(void);
