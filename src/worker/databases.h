/*
 * databases.h
 *	  Which database the launcher should have surveyed, or balanced, next.
 */
#ifndef DYN_DATABASES_H
#define DYN_DATABASES_H

/* One that is new to this launcher, or has asked for it; InvalidOid if none. */
extern Oid DynChooseSurvey(void);

/* One that was used, or asked for it, before this period began; InvalidOid if none. */
extern Oid DynChooseBalancing(void);

#endif /* DYN_DATABASES_H */
