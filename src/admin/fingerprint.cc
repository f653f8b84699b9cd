/*
 * fingerprint.cc
 *	  Gives C a way into libfarmhash, whose header is C++.
 */
#include <farmhash.h>

extern "C"
{
#include "src/admin/fingerprint.h"
}

uint64_t
DynFingerprintBytes(const char *bytes, size_t size)
{
	return util::Fingerprint64(bytes, size);
}
