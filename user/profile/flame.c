// SPDX-License-Identifier: GPL-2.0-or-later
/* A flame graph in SVG, callers on top. It is whole without its script, so it is an image too. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "formats.h"
#include "quantity.h"

#define WIDTH_PX 1200
#define ROW_PX 18
#define HEADER_PX 80
#define NARROWEST_LABEL 0.02
/* As a part of the whole. The part doubles until the boxes are few enough for a browser. */
#define NARROWEST_BOX 0.00005
#define MAX_BOXES 20000
/* The colours leave out this part of the energy at each end, and span this much around the mean. */
#define OUTLIERS 0.03
#define LEAST_SPAN 0.25
#define FULL_CHANGE 0.5
#define NO_COLOUR "#d5d9df"

extern const char flame_script[];
__asm__(".pushsection .rodata\n"
	".hidden flame_script\n"
	"flame_script: .incbin \"user/profile/flame.js\"\n"
	".byte 0\n"
	".popsection");

static const char style[] =
	"<style>\n"
	"#graph { font: 12px system-ui, sans-serif; fill: #1d2430; background: #fff; display: block }\n"
	"#subject { font-size: 17px; font-weight: 600 }\n"
	"#status { visibility: hidden; fill: #4a5361 } .live #status { visibility: visible }\n"
	"#search input { width: 100%; box-sizing: border-box }\n"
	".box { cursor: pointer } .box rect { stroke: #fff } .box:hover rect { stroke: #1d2430 }\n"
	".hidden, .narrow text { display: none } .caller { opacity: .55 }\n"
	".match rect { fill: #c9a7f5 }\n"
	"</style>\n";

/* From the least to the most. All are light enough for dark text. */
#define NR_STOPS 3
static const uint8_t power_stops[NR_STOPS][3] = { { 255, 243, 176 },
						  { 253, 178, 92 },
						  { 240, 96, 70 } };
static const uint8_t change_stops[NR_STOPS][3] = { { 107, 174, 224 },
						   { 238, 238, 238 },
						   { 240, 96, 70 } };

struct drawing {
	FILE *file;
	const struct profile *profile;
	double low_w, high_w;
};

static void put_text(FILE *file, const char *text)
{
	g_autofree char *escaped = g_markup_escape_text(text, -1);

	fputs(escaped, file);
}

/* @place is from 0 to 1. */
static void put_colour(const struct drawing *drawing, double place)
{
	const uint8_t(*stops)[3] = drawing->profile->has_baseline ? change_stops : power_stops;
	double along = CLAMP(place, 0, 1) * (NR_STOPS - 1);
	int first = MIN((int)along, NR_STOPS - 2);

	fputc('#', drawing->file);
	for (int i = 0; i < 3; i++)
		fprintf(drawing->file, "%02lx",
			lround(stops[first][i] +
			       (along - first) * (stops[first + 1][i] - stops[first][i])));
}

/* NAN if it has no colour. */
static double place_of(const struct drawing *drawing, const struct usage *usage)
{
	if (drawing->profile->has_baseline)
		return 0.5 + ((double)usage->energy_uj / (double)usage->baseline_uj - 1) /
				     (2 * FULL_CHANGE);
	if (!usage->cpu_ns)
		return NAN;
	return (usage_power_w(usage) - drawing->low_w) / (drawing->high_w - drawing->low_w);
}

static int compare_powers(const void *a, const void *b)
{
	double first = usage_power_w(*(struct usage *const *)a);
	double second = usage_power_w(*(struct usage *const *)b);

	return (first > second) - (first < second);
}

static void choose_scale(struct drawing *drawing)
{
	const struct profile *profile = drawing->profile;
	g_autoptr(GPtrArray) usages = g_ptr_array_new();
	struct usage timed = { 0 };
	uint64_t below_uj = 0;

	for (unsigned int i = 0; i < profile->frames->len; i++) {
		struct usage *own = &((struct frame *)profile->frames->pdata[i])->own;

		if (own->cpu_ns) {
			g_ptr_array_add(usages, own);
			usage_add(&timed, own);
		}
	}
	if (!timed.cpu_ns)
		return;
	drawing->low_w = usage_power_w(&timed) * (1 - LEAST_SPAN);
	drawing->high_w = usage_power_w(&timed) * (1 + LEAST_SPAN);
	g_ptr_array_sort(usages, compare_powers);
	for (unsigned int i = 0; i < usages->len; i++) {
		const struct usage *own = usages->pdata[i];

		if ((double)below_uj < (1 - OUTLIERS) * (double)timed.energy_uj)
			drawing->high_w = MAX(drawing->high_w, usage_power_w(own));
		below_uj += own->energy_uj;
		if ((double)below_uj > OUTLIERS * (double)timed.energy_uj)
			drawing->low_w = MIN(drawing->low_w, usage_power_w(own));
	}
}

static int compare_names(const void *a, const void *b)
{
	const struct node *first = *(struct node *const *)a, *second = *(struct node *const *)b;

	if (first->parent != second->parent)
		return first->parent->index < second->parent->index ? -1 : 1;
	return strcmp(first->frame->name, second->frame->name);
}

/* Those below the root that are wide enough, with each one's children together, by name. */
static GPtrArray *choose_boxes(const struct profile *profile)
{
	uint64_t least_uj = (uint64_t)((double)profile->root->total.energy_uj * NARROWEST_BOX) + 1;
	GPtrArray *boxes = g_ptr_array_new();

	do {
		g_ptr_array_set_size(boxes, 0);
		for (unsigned int i = 1; i < profile->nodes->len; i++)
			if (((struct node *)profile->nodes->pdata[i])->total.energy_uj >= least_uj)
				g_ptr_array_add(boxes, profile->nodes->pdata[i]);
		least_uj *= 2;
	} while (boxes->len > MAX_BOXES);
	g_ptr_array_sort(boxes, compare_names);
	return boxes;
}

static void put_figures(const struct drawing *drawing, const struct usage *usage, double part)
{
	g_autofree char *energy = format_energy(usage->energy_uj);
	g_autofree char *cpu = format_duration(usage->cpu_ns);
	g_autofree char *change = describe_change(usage);

	fprintf(drawing->file, "%s (%.1f%%)", energy, 100 * part);
	if (usage->cpu_ns)
		fprintf(drawing->file, " in %s at %.1f W", cpu, usage_power_w(usage));
	if (drawing->profile->has_baseline)
		fprintf(drawing->file, ", %s", change);
}

/* A nested svg element clips its label. */
static void put_box(const struct drawing *drawing, const struct node *node, uint64_t start_uj)
{
	double whole_uj = (double)drawing->profile->root->total.energy_uj;
	double part = (double)node->total.energy_uj / whole_uj;
	double place = place_of(drawing, &node->total);
	const char *name = node->frame ? node->frame->name : "all";
	FILE *file = drawing->file;

	fprintf(file,
		"<svg class=\"box%s\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\" "
		"data-start=\"%" PRIu64 "\" data-size=\"%" PRIu64 "\"><title>",
		part < NARROWEST_LABEL ? " narrow" : "", 100 * (double)start_uj / whole_uj,
		HEADER_PX + node->depth * ROW_PX, 100 * part, ROW_PX, start_uj,
		node->total.energy_uj);
	put_figures(drawing, &node->total, part);
	fputs(": ", file);
	put_text(file, name);
	fputs("</title><rect width=\"100%\" height=\"100%\" fill=\"", file);
	if (isnan(place))
		fputs(NO_COLOUR, file);
	else
		put_colour(drawing, place);
	fputs("\"/><text x=\"4\" y=\"13\">", file);
	put_text(file, name);
	fputs("</text></svg>\n", file);
}

/* @children_end has, for each node, the place in @boxes after its last child. */
static void put_subtree(const struct drawing *drawing, const GPtrArray *boxes,
			const unsigned int *children_end, const struct node *node,
			uint64_t start_uj)
{
	unsigned int end = children_end[node->index], i = end;

	put_box(drawing, node, start_uj);
	while (i && ((struct node *)boxes->pdata[i - 1])->parent == node)
		i--;
	for (; i < end; i++) {
		const struct node *child = boxes->pdata[i];

		put_subtree(drawing, boxes, children_end, child, start_uj);
		start_uj += child->total.energy_uj;
	}
}

static void put_legend(const struct drawing *drawing)
{
	FILE *file = drawing->file;

	if (!drawing->profile->has_baseline && !(drawing->high_w > 0))
		return;
	fputs("<linearGradient id=\"scale\">", file);
	for (int i = 0; i < NR_STOPS; i++) {
		fprintf(file, "<stop offset=\"%g\" stop-color=\"", (double)i / (NR_STOPS - 1));
		put_colour(drawing, (double)i / (NR_STOPS - 1));
		fputs("\"/>", file);
	}
	fputs("</linearGradient>\n<svg id=\"legend\" x=\"100%\" overflow=\"visible\">"
	      "<rect x=\"-176\" y=\"35\" width=\"120\" height=\"12\" fill=\"url(#scale)\"/>"
	      "<text x=\"-182\" y=\"45\" text-anchor=\"end\">Width is joules, and colour is ",
	      file);
	if (drawing->profile->has_baseline)
		fprintf(file, "change: -%1$.0f%%</text><text x=\"-50\" y=\"45\">+%1$.0f%%",
			100 * FULL_CHANGE);
	else
		fprintf(file, "watts: %.1f W</text><text x=\"-50\" y=\"45\">%.1f W", drawing->low_w,
			drawing->high_w);
	fputs("</text></svg>\n", file);
}

static void put_header(const struct drawing *drawing, const GPtrArray *losses,
		       unsigned int height_px)
{
	g_autofree char *description = describe_profile(drawing->profile);
	FILE *file = drawing->file;

	fprintf(file,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" id=\"graph\" width=\"%1$d\" "
		"height=\"%2$u\" viewBox=\"0 0 %1$d %2$u\">\n%3$s"
		"<text id=\"subject\" x=\"8\" y=\"23\">",
		WIDTH_PX, height_px + losses->len * ROW_PX, style);
	put_text(file, drawing->profile->subject);
	fputs("</text>\n<text x=\"8\" y=\"45\">", file);
	put_text(file, description);
	fputs("</text>\n<text id=\"status\" x=\"8\" y=\"68\">Click a box to zoom, press / to search, "
	      "and Escape to start again.</text>\n<foreignObject id=\"search\" x=\"100%\" y=\"4\" "
	      "width=\"200\" height=\"26\" transform=\"translate(-208)\"></foreignObject>\n",
	      file);
	put_legend(drawing);
	for (unsigned int i = 0; i < losses->len; i++) {
		fprintf(file, "<text class=\"loss\" x=\"8\" y=\"%u\">",
			height_px + i * ROW_PX + 10);
		put_text(file, losses->pdata[i]);
		fputs("</text>\n", file);
	}
}

void write_svg(FILE *file, const struct profile *profile)
{
	unsigned int *children_end = g_new0(unsigned int, profile->nodes->len);
	g_autoptr(GPtrArray) boxes = choose_boxes(profile);
	g_autoptr(GPtrArray) losses = list_losses(profile);
	struct drawing drawing = { .file = file, .profile = profile };
	unsigned int depth = 0;

	for (unsigned int i = 0; i < boxes->len; i++) {
		const struct node *node = boxes->pdata[i];

		children_end[node->parent->index] = i + 1;
		depth = MAX(depth, node->depth);
	}
	choose_scale(&drawing);
	put_header(&drawing, losses, HEADER_PX + (depth + 1) * ROW_PX + 6);
	if (profile->root->total.energy_uj)
		put_subtree(&drawing, boxes, children_end, profile->root, 0);
	g_free(children_end);
	fprintf(file, "<script><![CDATA[%s]]></script>\n</svg>\n", flame_script);
}

/* The policy lets the page run that one script and load nothing, should a name pass for markup. */
void write_html(FILE *file, const struct profile *profile)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autofree char *hash = NULL;
	guint8 digest[32];
	gsize length = sizeof(digest);

	g_checksum_update(checksum, (const guchar *)flame_script, -1);
	g_checksum_get_digest(checksum, digest, &length);
	hash = g_base64_encode(digest, length);
	fprintf(file,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n<title>",
		hash);
	put_text(file, profile->subject);
	fputs("</title>\n</head>\n<body>\n", file);
	write_svg(file, profile);
	fputs("</body>\n</html>\n", file);
}
