/*
 * survey.h
 *	  The databases that have work which no mount stands for, and when to look for it.
 */
#ifndef DYN_SURVEY_H
#define DYN_SURVEY_H

#include "datatype/timestamp.h"

/* Soon enough for work that is due, and rare enough for a database that keeps asking. */
#define DYN_SURVEY_DELAY (10 * USECS_PER_SEC)

typedef enum DynVisitKind
{
	DYN_VISIT_SURVEY,
	DYN_VISIT_BALANCE
} DynVisitKind;

extern void DynSurveyInit(void);

/* The earliest request for a database wins. Any lock may be held. */
extern void DynRequestVisit(DynVisitKind kind, Oid database, TimestampTz when);

static inline void
DynRequestSurvey(Oid database, TimestampTz when)
{
	DynRequestVisit(DYN_VISIT_SURVEY, database, when);
}

/* Removes a request that is due, if there is one. */
extern Oid DynTakeVisitRequest(DynVisitKind kind, TimestampTz now);

/* Has a request been dropped, for lack of room, since the last call? */
extern bool DynTakeSurveyOverflow(void);

#endif /* DYN_SURVEY_H */
