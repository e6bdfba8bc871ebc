/* SPDX-License-Identifier: MIT */
/* Adds to a back end's readings the settings that were in force when they were taken. */
#include "sampler.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "control.h"
#include "expect.h"
#include "sample.h"

#define SLOW_PERIOD_NS NS_PER_S
#define WATCHED_CONTROLS (ALL_CONTROLS & ~BIT(CONTROL_AWAKE))

struct watch {
	const struct gpuclock_device *dev;
	void *reader;
	struct gpuclock_sample sample;
	const struct journal_entry *entry;
	int64_t serial; /* The entry's, or unknown without one. */
	struct knobs found;
	struct knobs first; /* As the run began. */
	struct gpuclock_pin pin, mem_pin;
	uint32_t flags;
	int readings_to_skip;
};

struct gpuclock_sampler {
	const struct host *host;
	char journal_path[PATH_MAX];
	struct journal journal;
	struct stat journal_file; /* As loaded; zero if there was none. */
	int64_t slow_due_ns;
	bool has_read;
	int64_t job;
	const struct gpuclock_settings *expect;
	size_t num_watches;
	struct watch watches[];
};

int gpuclock_sampler_new(const struct gpuclock_selection *selection, struct gpuclock_sampler **out,
			 struct gpuclock_error *err)
{
	struct gpuclock_sampler *sampler =
		calloc(1, sizeof(*sampler) + selection->size * sizeof(struct watch));

	if (!sampler)
		return fail_no_memory(err);

	sampler->host = &selection->ctx->host;
	snprintf(sampler->journal_path, sizeof(sampler->journal_path), "%s/" JOURNAL_NAME,
		 sampler->host->journal_dir);

	while (sampler->num_watches < selection->size) {
		const struct gpuclock_device *dev = selection->devices[sampler->num_watches];
		struct watch *watch = &sampler->watches[sampler->num_watches++];

		watch->dev = dev;
		watch->serial = GPUCLOCK_UNKNOWN;
		knobs_clear(&watch->found);
		knobs_clear(&watch->first);
		gpuclock_sample_init(&watch->sample, sizeof(watch->sample));
		watch->pin = watch->mem_pin = watch->sample.pin;

		watch->reader = dev->backend ? dev->backend->open_reader(dev) : NULL;
		if (dev->backend && !watch->reader) {
			gpuclock_sampler_free(sampler);
			return fail_no_memory(err);
		}
	}
	*out = sampler;
	return 0;
}

void gpuclock_sampler_free(struct gpuclock_sampler *sampler)
{
	if (!sampler)
		return;

	for (size_t i = 0; i < sampler->num_watches; i++) {
		if (sampler->watches[i].reader)
			sampler->watches[i].dev->backend->close_reader(sampler->watches[i].reader);
	}
	journal_clear(&sampler->journal);
	free(sampler);
}

void sampler_set_job(struct gpuclock_sampler *sampler, int64_t job,
		     const struct gpuclock_settings *expect)
{
	sampler->job = job;
	sampler->expect = expect;
}

static bool reload_journal(struct gpuclock_sampler *sampler)
{
	const struct stat *old = &sampler->journal_file;
	struct journal loaded = { 0 };
	struct stat new;

	/* If it has gone or is damaged, what it last said is still the best that we know. */
	if (stat(sampler->journal_path, &new) ||
	    (new.st_ino == old->st_ino &&new.st_size == old->st_size &&new.st_ctim.tv_sec ==
	     old->st_ctim.tv_sec &&new.st_ctim.tv_nsec == old->st_ctim.tv_nsec))
		return false;

	sampler->journal_file = new;
	if (journal_load(&loaded, sampler->host->journal_dir, NULL))
		return false;

	journal_clear(&sampler->journal);
	sampler->journal = loaded;
	for (size_t i = 0; i < sampler->num_watches; i++)
		sampler->watches[i].entry = journal_find(&loaded, sampler->watches[i].dev->pci);
	return true;
}

static void read_settings(struct watch *watch)
{
	struct knobs found;

	if (watch->sample.state != GPUCLOCK_STATE_ACTIVE)
		return;

	/* A read that fails says nothing about the settings. */
	controls_read(watch->dev, WATCHED_CONTROLS, watch->entry, &found);
	knobs_copy(&watch->found, &found, knobs_of_controls(knobs_controls(&found)));
}

static bool is_held_by_inner_run(const struct gpuclock_sampler *sampler, const struct watch *watch)
{
	for (size_t i = 0; watch->entry && i < watch->entry->num_claims; i++) {
		const struct claim *claim = &watch->entry->claims[i];

		if (claim->kind == GPUCLOCK_CLAIM_LEASE &&
		    lineage_has(&claim->lineage, sampler->job) &&
		    lineage_job(&claim->lineage) != sampler->job)
			return true;
	}
	return false;
}

static void interpret_settings(const struct gpuclock_sampler *sampler, struct watch *watch)
{
	const struct journal *journal = &sampler->journal;

	describe_pin(watch->dev, watch->entry, &watch->found, &watch->pin);
	describe_memory_pin(watch->dev, watch->entry, &watch->found, &watch->mem_pin);
	watch->flags =
		ceiling_lowers_power(watch->dev, watch->entry) ? GPUCLOCK_SAMPLE_POWER_CEILING : 0;

	if (is_held_by_inner_run(sampler, watch))
		watch->flags |= GPUCLOCK_SAMPLE_NESTED;
	if (watch->entry && watch->entry->unsettled &&
	    journal_has_live_writer(journal, sampler->host->journal_dir))
		watch->flags |= GPUCLOCK_SAMPLE_SETTLING;
	if (watch->flags & (GPUCLOCK_SAMPLE_NESTED | GPUCLOCK_SAMPLE_SETTLING))
		return;

	knobs_copy(&watch->first, &watch->found, ALL_KNOBS & ~knobs_that_are_set(&watch->first));
	if (knobs_that_differ(&watch->first, &watch->found))
		watch->flags |= GPUCLOCK_SAMPLE_CHANGED;
	if (sampler->expect && watch->sample.state == GPUCLOCK_STATE_ACTIVE &&
	    expect_check(watch->dev, sampler->expect, &watch->found, &watch->sample, true,
			 &watch->pin, NULL))
		watch->flags |= GPUCLOCK_SAMPLE_UNEXPECTED;
}

static void follow_journal(const struct gpuclock_sampler *sampler, struct watch *watch)
{
	int64_t serial = watch->entry ? watch->entry->serial : GPUCLOCK_UNKNOWN;

	if (serial == watch->serial && !(watch->flags & GPUCLOCK_SAMPLE_SETTLING))
		return;

	watch->serial = serial;
	/* NVML answers from a page that may be one period old. */
	watch->readings_to_skip = (watch->dev->info.traits & GPUCLOCK_TRAIT_LAGGING_LOAD) ? 2 : 1;
	if (sampler->has_read)
		read_settings(watch);
}

static void read_gpu(const struct gpuclock_sampler *sampler, struct watch *watch, bool everything,
		     bool on_demand)
{
	struct gpuclock_sample *sample = &watch->sample;

	gpuclock_sample_init(sample, sizeof(*sample));
	sample->time_ns = host_now_ns(sampler->host);
	if (!watch->reader)
		return;
	if (watch->dev->probing) {
		sample->state = GPUCLOCK_STATE_LOST;
		return;
	}

	sample->core_max_mhz = watch->dev->info.core_max_mhz;
	sample->mem_max_mhz = watch->dev->info.mem_max_mhz;
	if (on_demand && !everything)
		watch->dev->backend->renew_memory(watch->reader);
	watch->dev->backend->read(watch->reader, everything, sample);
	if (everything)
		read_settings(watch);
}

static void complete_sample(struct watch *watch)
{
	struct gpuclock_sample *sample = &watch->sample;

	sample->flags |= watch->flags;
	if (watch->readings_to_skip) {
		sample->flags |= GPUCLOCK_SAMPLE_SETTLING;
		watch->readings_to_skip -= !!(sample->flags & GPUCLOCK_SAMPLE_FRESH);
	}
	if (sample->state != GPUCLOCK_STATE_ACTIVE)
		return;

	sample_infer_work(sample, &watch->dev->info);
	sample->pin = watch->pin;
	sample->mem_pin_kind = watch->mem_pin.kind;
	sample->mem_pin_mhz = watch->mem_pin.core_mhz;
	sample->level = MAX(watch->found.value[KNOB_LEVEL], GPUCLOCK_UNKNOWN);
	sample->power_cap_mw = MAX(watch->found.value[KNOB_POWER_CAP_MW], GPUCLOCK_UNKNOWN);
	/* NVIDIA has a bit of its own for this, which we pass on as it is. */
	if (watch->dev->info.vendor == GPUCLOCK_VENDOR_AMD && sample->throttle_reasons >= 0 &&
	    watch->pin.kind != GPUCLOCK_PIN_NONE && !(watch->flags & GPUCLOCK_SAMPLE_UNEXPECTED))
		sample->throttle_reasons |= BIT(GPUCLOCK_REASON_APPLICATIONS_CLOCKS_SETTING);
}

static void read_gpus(struct gpuclock_sampler *sampler, bool everything, bool on_demand)
{
	int64_t now_ns = host_now_ns(sampler->host);
	bool reloaded = false;

	everything |= now_ns >= sampler->slow_due_ns;
	if (everything)
		sampler->slow_due_ns = now_ns + SLOW_PERIOD_NS;
	if (!sampler->has_read)
		reloaded = reload_journal(sampler);

	for (size_t i = 0; i < sampler->num_watches; i++)
		read_gpu(sampler, &sampler->watches[i], everything, on_demand);

	/* A keeper writes the journal before the GPU, so looking afterwards misses no change. */
	if (sampler->job || everything || on_demand)
		reloaded |= reload_journal(sampler);

	for (size_t i = 0; i < sampler->num_watches; i++) {
		struct watch *watch = &sampler->watches[i];

		if (watch->reader && reloaded)
			follow_journal(sampler, watch);
		if (watch->reader && (reloaded || everything))
			interpret_settings(sampler, watch);
		complete_sample(watch);
	}
	sampler->has_read = true;
}

void gpuclock_sampler_read(struct gpuclock_sampler *sampler, bool everything)
{
	read_gpus(sampler, everything, false);
}

void gpuclock_sampler_read_with_memory(struct gpuclock_sampler *sampler)
{
	read_gpus(sampler, false, true);
}

const struct gpuclock_sample *gpuclock_sampler_get_sample(const struct gpuclock_sampler *sampler,
							  size_t gpu)
{
	return gpu < sampler->num_watches ? &sampler->watches[gpu].sample : NULL;
}
