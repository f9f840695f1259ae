/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Progress on standard error: a bar redrawn on a terminal, and plain lines elsewhere. */
#ifndef GERYONCTL_PROGRESS_H
#define GERYONCTL_PROGRESS_H

void progress_show(unsigned int elapsed_s, unsigned int limit_s, const char *note);
void progress_end(void);

#endif /* GERYONCTL_PROGRESS_H */
