/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Text on top's screen, whatever bytes it holds and however wide its characters are. */
#ifndef GERYONCTL_TOP_TEXT_H
#define GERYONCTL_TOP_TEXT_H

enum fit {
	FIT_LEFT,
	FIT_RIGHT,
	FIT_PATH, /* as FIT_LEFT, but leading directories go first */
};

/* Exactly @width cells, with bytes that would not print as \xNN. The caller frees the text. */
char *fit_text(const char *bytes, int width, enum fit fit);

#endif /* GERYONCTL_TOP_TEXT_H */
