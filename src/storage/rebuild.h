/*
 * rebuild.h
 *	  Makes up a manifest from the labels of a relation's pages.
 */
#ifndef DYN_REBUILD_H
#define DYN_REBUILD_H

#include "src/storage/storage.h"

/*
 * Replaces a damaged metapage or manifest with one that lists every chunk of which a page
 * is left, freed or not, and the latest stretch of journal. Those chunks are strays: all
 * reads of them fail until they have been scavenged. It reads raw pages.
 */
extern void DynRebuildManifest(DynStorage *storage);

#endif /* DYN_REBUILD_H */
