/* `traceanalyzer --cli`: ITAC's profiles as lines of text. See docs/text-profiles.md. */
#pragma once

/* Takes the whole command line, and returns the exit status. */
int traceanalyzer_cli(int argc, char **argv);
