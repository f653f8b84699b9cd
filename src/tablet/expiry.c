/*
 * expiry.c
 *	  When a row expires. Pure functions.
 */
#include "postgres.h"

#include "src/tablet/expiry.h"

void
DynExpiryInit(DynExpiry *expiry, const DynManifest *manifest,
			  const DynTabletOptions *options)
{
	bool is_needed = options->expiry.is_set;

	for (int i = 0; i < manifest->npast_rules; i++)
		is_needed |= manifest->past_rules[i].is_set;
	*expiry = (DynExpiry){.times = options->times};
	if (!is_needed)
		return;

	expiry->rules = palloc((manifest->npast_rules + 1) * sizeof(DynExpiryRule));
	for (int i = 0; i < manifest->npast_rules; i++)
		expiry->rules[expiry->nrules++] = manifest->past_rules[i];
	expiry->rules[expiry->nrules] = options->expiry;
	expiry->rules[expiry->nrules++].until = DYN_MAX_TIMESTAMP;
}

DynTimestamp
DynExpiryOf(const DynExpiry *expiry, const DynVersion *row)
{
	for (int i = 0; i < expiry->nrules; i++)
	{
		const DynExpiryRule *rule = &expiry->rules[i];
		DynTimestamp moment;

		if (!rule->is_set || row->timestamp > rule->until)
			continue;
		moment = DynTimestampPlus(DynExpiryBase(rule, &expiry->times, row), rule->delay);

		/* A new rule does not change what was there before it came. */
		if (i > 0 && row->timestamp <= rule[-1].until)
			moment = Max(moment, rule[-1].until);
		if (moment <= rule->until)
			return moment;
	}
	return DYN_MAX_TIMESTAMP;
}

static bool
is_same_rule(const DynExpiryRule *a, const DynExpiryRule *b)
{
	return a->is_set == b->is_set && a->column == b->column && a->delay == b->delay &&
		   a->missing == b->missing;
}

/*
 * The record is true whether or not the change that follows it commits. It never
 * names uncommitted options: the last record is then this transaction's own.
 */
void
DynRecordExpiryRule(DynManifest *manifest, const DynTabletOptions *options,
					DynTimestamp now)
{
	int count = manifest->npast_rules;

	if (count == 0 || !(options->uncommitted ||
						is_same_rule(&manifest->past_rules[count - 1], &options->expiry)))
	{
		manifest->past_rules =
			repalloc(manifest->past_rules, (count + 1) * sizeof(DynExpiryRule));
		manifest->past_rules[manifest->npast_rules++] =
			options->uncommitted ? (DynExpiryRule){0} : options->expiry;
	}
	manifest->past_rules[manifest->npast_rules - 1].until = now;
}
