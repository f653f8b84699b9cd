/*
 * fingerprint.h
 *	  FarmHash's fingerprint of a string. Defined only if built with libfarmhash.
 */
#ifndef DYN_FINGERPRINT_H
#define DYN_FINGERPRINT_H

#include <stddef.h>
#include <stdint.h>

extern uint64_t DynFingerprintBytes(const char *bytes, size_t size);

#endif /* DYN_FINGERPRINT_H */
