/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes the terminal for ncurses, and gives it back however the program ends. */
#ifndef GERYONCTL_TOP_TERMINAL_H
#define GERYONCTL_TOP_TERMINAL_H

#include <stdbool.h>
#include <stdint.h>

/* Exits unless standard input and output are a terminal. */
void terminal_require(void);
/* Messages for standard error wait until the terminal has been given back, at exit. */
void terminal_open(void);
/* Until there may be a key or a new size, or until a time on GLib's monotonic clock. */
void terminal_wait(int64_t deadline_us);

#endif /* GERYONCTL_TOP_TERMINAL_H */
