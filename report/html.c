/* SPDX-License-Identifier: MIT */
#include "html.h"

#include "plot.h"
#include "summary.h"
#include "wording.h"

/* Past this, each GPU's charts wait for a click, the straggler's apart. */
#define MAX_OPEN_GPUS 16

/* The build makes this from page.css. */
extern const char page_style[];

struct writer {
	const struct page *page;
	struct axes axes;
	const json_t *straggler;
	FILE *out;
};

/* Everything that comes from a record goes through here. */
static void print_escaped(const char *text, FILE *out)
{
	for (; *text; text++) {
		if (strchr("&<>\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc((unsigned char)*text < ' ' || *text == 0x7f ? ' ' : *text, out);
	}
}

/* Text may have been cut in the middle of a character. */
static void print_element(const char *opening, const char *text, FILE *out)
{
	json_t *mended = json_text(text);

	fprintf(out, "<%s>", opening);
	print_escaped(mended ? json_string_value(mended) : "", out);
	fprintf(out, "</%.*s>", (int)strcspn(opening, " "), opening);
	json_decref(mended);
}

/* Verdicts are the judge's words, never the record's. */
static void print_badge(const json_t *result, FILE *out)
{
	const char *verdict = json_text_at(result, "verdict");

	fprintf(out, "<span class=\"badge %s\">%s</span>", verdict, verdict);
}

static void print_number_cell(const json_t *object, const char *key, const char *unit, FILE *out)
{
	if (json_is_number(json_object_get(object, key)))
		fprintf(out, "<td class=\"number\">%.0f%s</td>", json_number_at(object, key), unit);
	else
		fputs("<td class=\"number\">&ndash;</td>", out);
}

static void print_loss_cell(const json_t *result, FILE *out)
{
	if (json_is_number(json_object_get(result, "loss")))
		fprintf(out, "<td class=\"number\">%.1f %%</td>",
			json_number_at(result, "loss") * 100);
	else
		print_number_cell(result, "loss", "", out);
}

static void print_headline(const json_t *summary, FILE *out)
{
	const char *verdict = json_text_at(summary, "verdict");
	char text[VERDICT_TEXT_SIZE];

	fprintf(out, "<header class=\"%s\"><h1>%s</h1>", verdict, verdict);
	if (json_is_true(json_object_get(summary, "simulated")))
		fputs("<strong class=\"simulated\">Simulated: no real GPU was measured</strong>",
		      out);
	print_element("p", explain_verdict(summary, text), out);
	if (json_is_false(json_object_get(summary, "complete")))
		fputs("<p><strong>A record was cut off.</strong> The verdict covers what it "
		      "holds.</p>",
		      out);
	fputs("</header>\n", out);
}

static void print_facts(const json_t *summary, FILE *out)
{
	json_t *facts = list_facts(summary), *notes = list_notes(summary), *text;
	const char *heading;
	size_t i;

	fputs("<dl>", out);
	json_object_foreach(facts, heading, text) {
		print_element("dt", heading, out);
		print_element("dd", json_string_value(text), out);
	}
	json_array_foreach(notes, i, text) {
		print_element("dt", "Note", out);
		print_element("dd", json_string_value(text), out);
	}
	fputs("</dl>\n", out);
	json_decref(notes);
	json_decref(facts);
}

static void print_regions(const json_t *regions, FILE *out)
{
	const json_t *region;
	size_t i;

	if (!json_array_size(regions))
		return;

	fputs("<div class=\"scroll\"><table><tr><th>Region<th>Verdict<th class=\"number\">Times<th "
	      "class=\"number\">Duration<th>Why\n",
	      out);
	json_array_foreach(regions, i, region) {
		char text[VERDICT_TEXT_SIZE];

		fputs("<tr>", out);
		print_element("td class=\"name\"", json_text_at(region, "name"), out);
		fputs("<td>", out);
		print_badge(region, out);
		print_number_cell(region, "repeats", "", out);
		fprintf(out, "<td class=\"number\">%.2f s", json_number_at(region, "duration_s"));
		print_element("td class=\"why\"", explain_verdict(region, text), out);
		fputc('\n', out);
	}
	fputs("</table></div>\n", out);
}

static void print_node_name(const struct record *record, const char *opening, FILE *out)
{
	char text[WORDING_SIZE];

	snprintf(text, sizeof(text), "%s (%s)", json_text_at(record->summary, "host"),
		 record->name);
	print_element(opening, record->is_log ? record->name : text, out);
}

static void print_row(const struct writer *writer, const struct record *record,
		      const struct plot *plot)
{
	const json_t *gpu = plot->result, *core = json_object_get(gpu, "core_mhz");
	FILE *out = writer->out;

	if (!plot->gpu && writer->page->num_records > 1) {
		fputs("<tr class=\"node\">", out);
		print_node_name(record, "th colspan=\"13\"", out);
	}

	fprintf(out, "<tr%s><td><a href=\"#charts%zu\">GPU %.0f</a>",
		gpu == writer->straggler ? " class=\"straggler\"" : "", plot->id,
		json_number_at(gpu, "index"));
	print_element("td", text_or_dash(gpu, "pci"), out);
	fputs("<td>", out);
	print_badge(gpu, out);
	fputs("<td>", out);
	plot_thumbnail(plot, out);
	print_number_cell(core, "min", "", out);
	print_number_cell(core, "p5", "", out);
	print_number_cell(core, "mean", "", out);
	print_number_cell(core, "median", "", out);
	print_number_cell(core, "max", "", out);
	print_loss_cell(gpu, out);
	print_number_cell(gpu, "power_w", " W", out);
	print_number_cell(gpu, "temperature_c", " &deg;C", out);
	print_element("td class=\"why\"", json_text_at(gpu, "reason"), out);
	fputc('\n', out);
}

static void print_card_heading(const struct writer *writer, const struct record *record,
			       const json_t *gpu)
{
	char pin[WORDING_SIZE], text[2 * WORDING_SIZE];
	FILE *out = writer->out;

	fprintf(out, "<summary><b>GPU %.0f</b> ", json_number_at(gpu, "index"));
	if (writer->page->num_records > 1)
		print_node_name(record, "b", out);
	fputc(' ', out);
	print_badge(gpu, out);
	fputs(gpu == writer->straggler ? " <span class=\"badge\">straggler</span> " : " ", out);
	snprintf(text, sizeof(text), "%s, %s, pin: %s", text_or_dash(gpu, "name"),
		 text_or_dash(gpu, "pci"), word_pin(gpu, pin));
	print_element("small", text, out);
	fputs("</summary>\n", out);
}

static void print_card(const struct writer *writer, const struct record *record,
		       const struct plot *plot)
{
	static const char *const titles[NUM_CHARTS] = {
		[CHART_CLOCK] = "Clock<br>MHz",
		[CHART_POWER] = "Power<br>W",
		[CHART_TEMPERATURE] = "Temp.<br>&deg;C",
	};
	bool is_straggler = plot->result == writer->straggler;
	bool few = json_array_size(json_object_get(writer->page->summary, "gpus")) <= MAX_OPEN_GPUS;
	FILE *out = writer->out;

	fprintf(out, "<details class=\"gpu%s\"%s>", is_straggler ? " first" : "",
		few || is_straggler || (!plot->id && !writer->straggler) ? " open" : "");
	print_card_heading(writer, record, plot->result);
	fprintf(out, "<div class=\"charts\" id=\"charts%zu\">", plot->id);
	for (size_t i = 0; i < plot->timeline->num_regions; i++) {
		print_element("span class=\"lane-name\"", plot->timeline->regions[i].name, out);
		plot_region(plot, i, out);
	}
	for (int chart = 0; chart < NUM_CHARTS; chart++) {
		fprintf(out, "<span>%s</span>", titles[chart]);
		plot_chart(plot, chart, out);
	}
	plot_time_axis(&writer->axes, out);
	fputs("</div></details>\n", out);
}

static uint32_t causes_in(const json_t *result, size_t gpu)
{
	const json_t *named =
		json_object_get(json_array_get(json_object_get(result, "gpus"), gpu), "causes");
	uint32_t causes = 0;

	for (int reason = 0; reason < GPUCLOCK_NUM_REASONS; reason++)
		causes |= json_object_get(named, gpuclock_reason_name(reason)) ? BIT(reason) : 0;
	return causes;
}

static uint32_t blamed_causes(const struct record *record, size_t gpu)
{
	uint32_t causes = causes_in(record->summary, gpu);
	const json_t *region;
	size_t i;

	json_array_foreach(json_object_get(record->summary, "regions"), i, region)
		causes |= causes_in(region, gpu);
	return causes;
}

static void print_straggler_card(const struct writer *writer, const struct record *record,
				 const struct plot *plot)
{
	if (plot->result == writer->straggler)
		print_card(writer, record, plot);
}

static void print_other_card(const struct writer *writer, const struct record *record,
			     const struct plot *plot)
{
	if (plot->result != writer->straggler)
		print_card(writer, record, plot);
}

static void print_each_gpu(const struct writer *writer,
			   void (*print)(const struct writer *writer, const struct record *record,
					 const struct plot *plot))
{
	const struct page *page = writer->page;
	struct plot plot = { .axes = &writer->axes };

	for (size_t i = 0; i < page->num_records; i++) {
		const struct record *record = &page->records[i];

		plot.timeline = &page->timelines[i];
		for (plot.gpu = 0; plot.gpu < record->header.num_gpus; plot.gpu++, plot.id++) {
			plot.result =
				json_array_get(json_object_get(page->summary, "gpus"), plot.id);
			plot.gauge = &record->header.gauges[plot.gpu];
			plot.causes = blamed_causes(record, plot.gpu);
			print(writer, record, &plot);
		}
	}
}

static void print_legend(const struct page *page, FILE *out)
{
	static const char *const causes[GPUCLOCK_NUM_REASONS] = {
		[GPUCLOCK_REASON_SW_POWER_CAP] = "the power cap",
		[GPUCLOCK_REASON_HW_SLOWDOWN] = "hardware slowdown",
		[GPUCLOCK_REASON_SYNC_BOOST] = "sync boost",
		[GPUCLOCK_REASON_SW_THERMAL_SLOWDOWN] = "temperature",
		[GPUCLOCK_REASON_HW_THERMAL_SLOWDOWN] = "overheating",
		[GPUCLOCK_REASON_HW_POWER_BRAKE_SLOWDOWN] = "the power brake",
	};
	bool partly_judged = json_array_size(json_object_get(page->summary, "regions"));
	uint32_t blamed = 0;

	for (size_t i = 0; i < page->num_records; i++) {
		partly_judged |= page->records[i].header.warmup_ns > 0;
		for (size_t gpu = 0; gpu < page->records[i].header.num_gpus; gpu++)
			blamed |= blamed_causes(&page->records[i], gpu);
	}

	fputs("<ul class=\"legend\"><li><i class=\"line clock\"></i>clock while busy"
	      "<li><i class=\"dashes\"></i>pin, power cap",
	      out);
	for (int reason = 0; reason < GPUCLOCK_NUM_REASONS; reason++) {
		if (causes[reason] && (blamed & BIT(reason)))
			fprintf(out, "<li><i class=\"cause %s\"></i>slowed by %s",
				gpuclock_reason_name(reason), causes[reason]);
	}
	if (partly_judged)
		fputs("<li><i class=\"unjudged\"></i>not judged: warm-up, or in no region", out);
	fputs("</ul>\n", out);
}

static void print_gpus(const struct writer *writer)
{
	FILE *out = writer->out;

	fputs("<div class=\"scroll\"><table><tr><th>GPU<th>PCI<th>Verdict<th>Clock over time"
	      "<th class=\"number\">Min MHz<th class=\"number\">5th pct.<th class=\"number\">Mean"
	      "<th class=\"number\">Median<th class=\"number\">Max<th class=\"number\">Loss"
	      "<th class=\"number\">Power<th class=\"number\">Hottest<th>Why\n",
	      out);
	print_each_gpu(writer, print_row);
	fputs("</table></div>\n", out);
	if (!writer->straggler)
		print_legend(writer->page, out);
	fputs("<section class=\"gpus\">\n", out);
	print_each_gpu(writer, print_other_card);
	fputs("</section>\n", out);
}

void print_page(const struct page *page, FILE *out)
{
	struct writer writer = { .page = page,
				 .straggler = find_straggler(page->summary),
				 .out = out };

	fit_axes(&writer.axes, page->timelines, page->num_records, page->summary);
	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'unsafe-inline'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>gpuclock: %s</title>\n<style>\n%s</style>\n<body>\n",
		json_text_at(page->summary, "verdict"), page_style);

	print_headline(page->summary, out);
	if (page->num_records == 1)
		print_facts(page->summary, out);
	if (writer.straggler) {
		print_each_gpu(&writer, print_straggler_card);
		print_legend(page, out);
	}
	print_regions(json_object_get(page->summary, "regions"), out);
	if (json_array_size(json_object_get(page->summary, "gpus")))
		print_gpus(&writer);

	for (size_t i = 0; page->num_records > 1 && i < page->num_records; i++) {
		print_node_name(&page->records[i], "h2", out);
		print_facts(page->records[i].summary, out);
	}
	fprintf(out,
		"<footer>Each step of a plot spans the lowest and highest reading in %.3g s. Time "
		"counts from each record's "
		"start. Made by gpuclock %s.</footer>\n</body>\n</html>\n",
		(double)page->timelines->slot_ns * NANO, gpuclock_version());
}
