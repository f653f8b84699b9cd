/*
 * trainer.h
 *	  Trains a shard's dictionaries from samples of its chunks.
 */
#ifndef DYN_TRAINER_H
#define DYN_TRAINER_H

#include "src/tablet/tablet.h"

/* Has enough been written that no dictionary suited? A user's call asks for less. */
extern bool DynWantsTraining(const DynTablet *tablet, const DynManifest *shard,
							 bool is_forced);

/*
 * Replaces the shard's dictionaries, and marks the chunks that should be rewritten with
 * them. Nobody else is compacting the shard, and no chunk straddles its pivots.
 */
extern void DynTrainShard(DynTablet *tablet, int index);

/* Are dictionaries kept for new chunks, although the table has stopped using them? */
extern bool DynHasIdleDictionaries(const DynTablet *tablet);

/* Each then goes with the last chunk that needs it. */
extern void DynRetireDictionaries(DynTablet *tablet);

#endif /* DYN_TRAINER_H */
