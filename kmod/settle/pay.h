/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_SETTLE_PAY_H
#define GERYON_SETTLE_PAY_H

struct gathered;
struct package;
struct window;

void gy_pay_window(struct package *package, const struct window *window, struct gathered *gathered);

#endif
