/*
 * expiry.h
 *	  What DDL must do for the expiry of rows.
 */
#ifndef DYN_DDL_EXPIRY_H
#define DYN_DDL_EXPIRY_H

#include "src/ddl/reconcile.h"

/* Must come before any change to the options of a table that exists. */
extern void DynBeforeOptionsChange(const DynWatch *watch);

/* Follows any ALTER: entries hold the time that the rule counts from. */
extern void DynReindexForExpiry(const DynWatch *watch, Relation rel);

/* Gives the notices that a table's options call for. */
extern void DynAdviseOnOptions(Oid relid);

extern void DynRefuseIfTtlColumn(Oid relid, AttrNumber attnum);

#endif /* DYN_DDL_EXPIRY_H */
