/*
 * arrow_error.h
 *	  Keeps the exceptions of the Arrow module from reaching C.
 */
#ifndef TOOL_ARROW_ERROR_H
#define TOOL_ARROW_ERROR_H

#include <cstring>

#include <arrow/status.h>

template <typename Action>
arrow::Status
status_of(Action action)
{
	try
	{
		return action();
	}
	catch (const std::exception &error)
	{
		return arrow::Status::IOError(error.what());
	}
}

/* Allocated text, or NULL if the action succeeded. */
template <typename Action>
const char *
error_of(Action action)
{
	arrow::Status status = status_of(action);

	return status.ok() ? nullptr : strdup(status.ToStringWithoutContextLines().c_str());
}

#endif
