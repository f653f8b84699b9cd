// Text and NULLs, with the C++ library.  After "dyntable-wasm words.cpp":
//
//     SELECT distinct_words('to be or not to be', NULL);    -- be not or to
#include <algorithm>
#include <set>
#include <string>
#include <string_view>

#include <dyntable_wasm.h>

// The words in byte order, each once.  A NULL separator stands for a space.
DYN_NULLABLE_FUNCTION(dyn_text, distinct_words, dyn_text text, dyn_text separator)
{
	const std::string_view between =
		dyn_is_null(1) ? " " : std::string_view(separator.data, separator.size);
	std::string_view rest(text.data, text.size);
	std::set<std::string_view> words;
	// Static, because the server reads the result after the function has returned.
	static std::string result;

	if (dyn_is_null(0))
		dyn_set_null();
	while (!rest.empty())
	{
		const size_t length = std::min(rest.find(' '), rest.size());

		if (length > 0)
			words.insert(rest.substr(0, length));
		rest.remove_prefix(std::min(length + 1, rest.size()));
	}

	result.clear();
	for (const std::string_view word : words)
		result.append(result.empty() ? "" : between).append(word);
	return {result.data(), static_cast<uint32_t>(result.size())};
}
