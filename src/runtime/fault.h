/*
 * fault.h
 *	  Points at which tests can make the engine fail, crash or pause.
 */
#ifndef DYN_FAULT_H
#define DYN_FAULT_H

extern void DynDefineFaultSetting(void);

/* Does what dyntable.fault_injection asks for at this point, if anything. */
extern void DynFaultPoint(const char *point);

/* For a point whose caller has its own way to fail, whatever the action. */
extern bool DynFaultIsDue(const char *point);

#endif /* DYN_FAULT_H */
