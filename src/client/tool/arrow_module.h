/*
 * arrow_module.h
 *	  Loads the module that is built from arrow_*.cc, which alone depends on Apache Arrow.
 *
 * The module cannot call the program. It hands errors back as text.
 */
#ifndef TOOL_ARROW_MODULE_H
#define TOOL_ARROW_MODULE_H

/* The module is found relative to the program. */
extern void SetProgramPath(const char *argv0);

/* Loads the module if need be; without it, says what to install and exits. */
extern void *ArrowSymbol(const char *name);

/* A pointer to the module's extern "C" function or constant of this declared name. */
#define FROM_ARROW_MODULE(name) ((__typeof__(&(name))) ArrowSymbol(#name))

#endif
