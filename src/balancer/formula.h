/*
 * formula.h
 *	  Arithmetic SQL expressions over named numbers.
 *
 * Only PostgreSQL's grammar is used. No name is looked up in a catalog, so a formula
 * cannot run anybody's code.
 */
#ifndef DYN_FORMULA_H
#define DYN_FORMULA_H

typedef struct DynFormula DynFormula;

typedef struct DynVocabulary
{
	const char *subject; /* for messages */
	int count;			 /* at most 64 */
	const char *const *names;
	const char *hint;
} DynVocabulary;

/* Raises an error for anything that it does not know. */
extern DynFormula *DynParseFormula(const char *text, const DynVocabulary *vocabulary);

/* Never fails, and gives a finite number. True is 1, and a division by zero is 0. */
extern double DynEvaluateFormula(const DynFormula *formula, const double *variables);

/* A bit for each variable that it uses. */
extern uint64 DynFormulaVariables(const DynFormula *formula);

/* The variable that is the whole formula, or -1. */
extern int DynFormulaAsVariable(const DynFormula *formula);

#endif /* DYN_FORMULA_H */
