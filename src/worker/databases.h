/*
 * databases.h
 *	  Which database the launcher should have surveyed next.
 */
#ifndef DYN_DATABASES_H
#define DYN_DATABASES_H

/* One that is new to this launcher, or has asked for it; InvalidOid if none. */
extern Oid DynChooseSurvey(void);

#endif /* DYN_DATABASES_H */
