/* Runs the programs that compile a module, and reads and writes their files. */
#ifndef DYN_WASM_PROGRAM_H
#define DYN_WASM_PROGRAM_H

#include "lib/stringinfo.h"

extern char *WasmFindProgram(const char *name, const char *setting, const char *package);
extern bool WasmRunProgram(const char *folder, const char *const *argv, char **output);
extern void WasmPause(void);

extern bool WasmReadFile(const char *path, StringInfo contents, bool missing_ok);
extern void WasmWriteFile(const char *path, const StringInfoData *contents);

#endif
